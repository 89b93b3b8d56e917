#pragma once

#include <array>
#include <cstdint>

namespace wick::ir {

/// How a convolution's window moves along one axis of an image.
struct Slide {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;

  [[nodiscard]] int64_t reach() const { return (taps - 1) * dilation + 1; }
  /// The places that the window takes.
  template <class Integer>
  [[nodiscard]] Integer outputs(Integer size) const {
    return (size + (2 * padding - reach())) / stride + 1;
  }
};

/// Down, and then across.
using Window = std::array<Slide, 2>;

}  // namespace wick::ir
