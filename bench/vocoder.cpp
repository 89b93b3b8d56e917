// A generator in the manner of HiFi-GAN V2, with random weights: 80 mel bands in, and 256 samples out for each frame.
#include <ATen/ops/conv1d.h>
#include <ATen/ops/conv_transpose1d.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>

#include <cmath>

#include "definitions.h"

namespace wick::bench {
namespace {

constexpr int64_t kMelBands = 80;

/// It makes its weights on its first call, and counts that call's arithmetic.
class Vocoder {
 public:
  at::Tensor operator()(const at::Tensor& mel) {
    next_ = 0;
    at::Tensor x = convolved(mel, 128, 7, 1);
    for (const int64_t factor : {8, 8, 2, 2}) {
      x = upsampled(at::leaky_relu(x, 0.1), factor);
      x = (residual(x, 3) + residual(x, 7) + residual(x, 11)) / 3;
    }
    return convolved(at::leaky_relu(x), 1, 7, 1).tanh();
  }

  std::vector<at::Tensor> weights;
  double flops = 0;

 private:
  at::Tensor weight(at::IntArrayRef sizes, int64_t terms, int64_t uses) {
    if (next_ == weights.size()) {
      weights.push_back((at::rand(sizes) * 2 - 1) * std::sqrt(2.0 / static_cast<double>(terms)));
      flops += 2 * static_cast<double>(weights.back().numel() * uses);
    }
    return weights[next_++];
  }

  at::Tensor convolved(const at::Tensor& x, int64_t out, int64_t taps, int64_t dilation) {
    const at::Tensor filters = weight({out, x.size(1), taps}, x.size(1) * taps, x.size(2));
    return at::conv1d(x, filters, weight({out}, 100, 0), 1, taps / 2 * dilation, dilation);
  }

  at::Tensor upsampled(const at::Tensor& x, int64_t factor) {
    const at::Tensor filters = weight({x.size(1), x.size(1) / 2, 2 * factor}, 2 * x.size(1), x.size(2));
    return at::conv_transpose1d(x, filters, weight({x.size(1) / 2}, 100, 0), factor, factor / 2);
  }

  at::Tensor residual(at::Tensor x, int64_t taps) {
    for (const int64_t dilation : {1, 3, 5}) {
      const at::Tensor y = convolved(at::leaky_relu(x, 0.1), x.size(1), taps, dilation);
      x = x + convolved(at::leaky_relu(y, 0.1), x.size(1), taps, 1);
    }
    return x;
  }

  size_t next_ = 0;
};

}  // namespace

Workload vocoder() {
  const auto network = std::make_shared<Vocoder>();
  const auto inputs = [](int64_t frames) { return Inputs{at::randn({1, kMelBands, frames})}; };
  Workload workload = at_sizes({32, 45, 20}, inputs, [=](const Inputs& in) { return (*network)(in[0]); });
  workload.function(workload.inputs);
  workload.weights = network->weights;
  workload.flops = network->flops;
  return workload;
}

}  // namespace wick::bench
