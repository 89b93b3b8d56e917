#include "extension/correlation.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <cmath>
#include <span>
#include <vector>

namespace {

float interpolate(std::span<const float> row, float position) {
  const auto entry = [&](float index) {
    return index >= 0 && index < static_cast<float>(row.size()) ? row[static_cast<size_t>(index)] : 0.0F;
  };
  const float left = std::floor(position);
  return std::lerp(entry(left), entry(left + 1), position - left);
}

}  // namespace

at::Tensor correlation_forward(const at::Tensor& volume, const at::Tensor& positions, int64_t radius) {
  TORCH_CHECK(volume.dim() > 0 && volume.sizes().slice(0, volume.dim() - 1) == positions.sizes(),
              "correlation: a volume of ", volume.sizes(), " does not suit positions of ", positions.sizes());
  TORCH_CHECK(radius >= 0, "correlation: the radius is negative");
  std::vector<int64_t> sizes = positions.sizes().vec();
  sizes.push_back(2 * radius + 1);
  at::Tensor samples = at::empty(sizes, volume.options());
  const at::Tensor dense_volume = volume.contiguous();
  const at::Tensor dense_positions = positions.contiguous();

  const float* rows = dense_volume.data_ptr<float>();
  const float* centres = dense_positions.data_ptr<float>();
  auto* next = samples.data_ptr<float>();
  const int64_t depth = volume.size(-1);
  for (int64_t i = 0; i < positions.numel(); ++i) {
    const std::span row(rows + i * depth, depth);
    for (int64_t step = -radius; step <= radius; ++step)
      *next++ = interpolate(row, centres[i] + static_cast<float>(step));
  }
  return samples;
}

at::Tensor correlation_operator(const at::Tensor& volume, const at::Tensor& positions, int64_t radius) {
  static const auto handle =
      c10::Dispatcher::singleton().findSchemaOrThrow("correlation::forward", "").typed<decltype(correlation_forward)>();
  return handle.call(volume, positions, radius);
}

TORCH_LIBRARY(correlation, library) {
  library.def("forward(Tensor volume, Tensor positions, int radius) -> Tensor");
  library.impl("forward", c10::DispatchKey::CPU, correlation_forward);
}
