// A depth network's upsampling layer. Each coarse pixel holds a plane, which gives the depths of r by r fine pixels.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/rand.h>

namespace programs {

class PlanarGuidance {
 public:
  explicit PlanarGuidance(int64_t ratio)
      : ratio_(ratio),
        u_(at::arange(ratio, at::kFloat).view({1, 1, ratio})),
        v_(at::arange(ratio, at::kFloat).view({1, ratio, 1})) {}

  /// From planes [B, 4, H, W] to depths [B, H * r, W * r].
  at::Tensor operator()(const at::Tensor& planes) const {
    const int64_t batch = planes.size(0);
    const int64_t height = planes.size(2);
    const int64_t width = planes.size(3);
    const at::Tensor fine = planes.repeat_interleave(ratio_, 2).repeat_interleave(ratio_, 3);
    const at::Tensor u = centred(u_.repeat({batch, height * ratio_, width}));
    const at::Tensor v = centred(v_.repeat({batch, height, width * ratio_}));
    return fine.select(1, 3) / (fine.select(1, 0) * u + fine.select(1, 1) * v + fine.select(1, 2));
  }

 private:
  [[nodiscard]] at::Tensor centred(const at::Tensor& steps) const {
    return (steps - static_cast<double>(ratio_ - 1) / 2) / ratio_;
  }

  int64_t ratio_;
  at::Tensor u_;
  at::Tensor v_;
};

/// Planes that face the camera, so that no depth is infinite.
inline at::Tensor random_planes(int64_t batch, int64_t height, int64_t width) {
  return at::rand({batch, 4, height, width}) + 4;
}

}  // namespace programs
