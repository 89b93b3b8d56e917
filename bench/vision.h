// Two image networks with random weights, which the tests share.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/upsample_bilinear2d.h>
#include <ATen/ops/upsample_nearest2d.h>

#include <cmath>
#include <vector>

namespace wick::bench {

/// It makes its weights on its first call, which must be an eager one, and counts that call's arithmetic.
class VisionNetwork {
 public:
  explicit VisionNetwork(int64_t width) : width_(width) {}

  /// Takes an image of any size from 16 × 16.
  at::Tensor unet(at::Tensor x) {
    next_ = 0;
    const auto twice = [&](const at::Tensor& in, int64_t out) {
      return normed(normed(in, out, 3).relu(), out, 3).relu();
    };
    std::vector<at::Tensor> skips;
    for (int level = 0; level < 3; ++level)
      x = at::max_pool2d(skips.emplace_back(twice(x, width_ << level)), {2, 2}, {2, 2}, {0, 0}, {1, 1});
    x = twice(x, width_ << 2);
    for (int level = 2; level >= 0; --level, skips.pop_back()) {
      x = at::upsample_bilinear2d(x, skips.back().sizes().slice(2), /*align_corners=*/false);
      x = twice(at::cat({skips.back(), x}, 1), width_ << std::max(level - 1, 0));
    }
    return convolved(x, 2, 1, 1);
  }

  /// A detector in the manner of YOLO. The sides of its image are multiples of 32.
  at::Tensor detector(at::Tensor x) {
    next_ = 0;
    x = unit(x, width_, 3, 2);
    std::vector<at::Tensor> scales;
    for (int level = 1; level <= 4; ++level)
      x = scales.emplace_back(split_block(unit(x, width_ << level, 3, 2), width_ << level));
    std::vector<at::Tensor> pooled{unit(x, width_ << 3, 1)};
    while (pooled.size() < 4) pooled.push_back(at::max_pool2d(pooled.back(), {5, 5}, {1, 1}, {2, 2}, {1, 1}));
    x = unit(at::cat(pooled, 1), width_ << 4, 1);
    std::vector<at::Tensor> boxes{head(x)};
    for (int level = 3; level >= 2; --level) {
      x = at::upsample_nearest2d(x, std::nullopt, std::vector{2.0, 2.0});
      x = split_block(at::cat({x, scales[level - 1]}, 1), width_ << level);
      boxes.push_back(head(x));
    }
    return at::cat(boxes, 2).sigmoid();
  }

  std::vector<at::Tensor> weights;
  double flops = 0;

 private:
  at::Tensor weight(at::IntArrayRef sizes, double low, double high) {
    if (next_ == weights.size()) weights.push_back(at::rand(sizes) * (high - low) + low);
    return weights[next_++];
  }

  at::Tensor convolved(const at::Tensor& x, int64_t out, int64_t side, int64_t stride) {
    const bool is_first_call = next_ == weights.size();
    const auto terms = static_cast<double>(x.size(1) * side * side);
    const at::Tensor filters = weight({out, x.size(1), side, side}, -std::sqrt(6 / terms), std::sqrt(6 / terms));
    const at::Tensor y = at::conv2d(x, filters, {}, {stride, stride}, {side / 2, side / 2}, {1, 1});
    if (is_first_call) flops += 2 * terms * static_cast<double>(y.numel());
    return y;
  }

  at::Tensor normed(const at::Tensor& x, int64_t out, int64_t side, int64_t stride = 1) {
    const at::Tensor y = convolved(x, out, side, stride);
    const std::array own{weight({out}, 0.5, 1.5), weight({out}, -0.1, 0.1), weight({out}, -0.1, 0.1),
                         weight({out}, 0.5, 1.5)};
    return at::batch_norm(y, own[0], own[1], own[2], own[3], /*training=*/false, 0.1, 1e-5, /*cudnn_enabled=*/false);
  }

  at::Tensor unit(const at::Tensor& x, int64_t out, int64_t side, int64_t stride = 1) {
    return at::silu(normed(x, out, side, stride));
  }

  at::Tensor split_block(const at::Tensor& x, int64_t out) {
    std::vector<at::Tensor> parts = unit(x, out, 1).chunk(2, 1);
    parts.push_back(parts.back() + unit(unit(parts.back(), out / 2, 3), out / 2, 3));
    return unit(at::cat(parts, 1), out, 1);
  }

  at::Tensor head(const at::Tensor& x) { return convolved(unit(x, width_ << 2, 3), 21, 1, 1).flatten(2); }

  int64_t width_;
  size_t next_ = 0;
};

}  // namespace wick::bench
