// Swin's shifted-window attention on a grid whose size comes from data, with an extension's sampler between blocks.
#pragma once

#include <ATen/TensorIndexing.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/zeros.h>

#include <array>
#include <functional>
#include <utility>

#include "programs/linear.h"

namespace programs {

constexpr int64_t kWindow = 7;
constexpr int64_t kShift = 3;

inline int64_t padding_for(int64_t size) { return (kWindow - size % kWindow) % kWindow; }

/// From [B, H, W, C] to [B, windows, 49, C].
inline at::Tensor partition_windows(const at::Tensor& x) {
  const int64_t batch = x.size(0);
  const int64_t channels = x.size(3);
  return x.view({batch, x.size(1) / kWindow, kWindow, x.size(2) / kWindow, kWindow, channels})
      .permute({0, 1, 3, 2, 4, 5})
      .contiguous()
      .view({batch, -1, kWindow * kWindow, channels});
}

inline at::Tensor merge_windows(const at::Tensor& windows, int64_t height, int64_t width) {
  const int64_t batch = windows.size(0);
  return windows.view({batch, height / kWindow, width / kWindow, kWindow, kWindow, -1})
      .permute({0, 1, 3, 2, 4, 5})
      .contiguous()
      .view({batch, height, width, -1});
}

/// Keeps apart the pixels that the shift brings into one window from opposite edges.
inline at::Tensor shifted_window_mask(int64_t height, int64_t width) {
  using at::indexing::Slice;
  const std::array bands{Slice(0, -kWindow), Slice(-kWindow, -kShift), Slice(-kShift)};
  at::Tensor regions = at::zeros({1, height, width, 1});
  int64_t region = 0;
  for (const Slice& rows : bands) {
    for (const Slice& columns : bands) regions.index_put_({Slice(), rows, columns}, region++);
  }
  const at::Tensor windows = partition_windows(regions).view({-1, kWindow * kWindow});
  const at::Tensor differences = windows.unsqueeze(1) - windows.unsqueeze(2);
  return differences.masked_fill(differences != 0, -100);
}

class WindowedRefiner {
 public:
  using Sampler = std::function<at::Tensor(const at::Tensor& volume, const at::Tensor& positions, int64_t radius)>;

  static constexpr int64_t kChannels = 8;
  static constexpr int64_t kPatch = 4;
  static constexpr int kSteps = 20;

  explicit WindowedRefiner(Sampler sampler) : sampler_(std::move(sampler)) {}

  /// `tokens` is [B, H * W, C], one for each patch of an image. `image_size` holds its height and width in pixels.
  at::Tensor operator()(const at::Tensor& tokens, const at::Tensor& image_size) const {
    const at::Tensor grid = image_size.floor_divide(kPatch);
    const auto height = grid[0].item<int64_t>();
    const auto width = grid[1].item<int64_t>();
    const at::Tensor mask = shifted_window_mask(height + padding_for(height), width + padding_for(width));
    at::Tensor x = tokens.view({tokens.size(0), height, width, kChannels});
    for (int step = 0; step < kSteps; ++step) x = refine(x + kRate * attend(at::layer_norm(x, {kChannels}), mask));
    return x;
  }

 private:
  static constexpr int64_t kRadius = 2;
  static constexpr double kRate = 1.0 / kSteps;  // With whole steps, random weights would magnify every rounding.

  [[nodiscard]] at::Tensor attend(const at::Tensor& x, const at::Tensor& mask) const {
    const int64_t height = x.size(1);
    const int64_t width = x.size(2);
    const at::Tensor padded = at::constant_pad_nd(x, {0, 0, 0, padding_for(width), 0, padding_for(height)});
    const auto qkv = qkv_(partition_windows(padded.roll({-kShift, -kShift}, {1, 2}))).chunk(3, -1);
    const at::Tensor weights = (qkv[0].matmul(qkv[1].mT()) / kChannels + mask).softmax(-1);
    const at::Tensor merged = merge_windows(weights.matmul(qkv[2]), padded.size(1), padded.size(2));
    return merged.roll({kShift, kShift}, {1, 2}).slice(1, 0, height).slice(2, 0, width);
  }

  [[nodiscard]] at::Tensor refine(const at::Tensor& x) const {
    return x + kRate * update_(sampler_(x.tanh(), x.mean(-1).sigmoid() * kChannels, kRadius));
  }

  Sampler sampler_;
  Linear qkv_{kChannels, 3 * kChannels};
  Linear update_{2 * kRadius + 1, kChannels};
};

}  // namespace programs
