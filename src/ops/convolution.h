// What the ways to lower a convolution share.
#pragma once

#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops::convolution {

enum Place : uint8_t { kInput, kWeight, kBias, kStride, kPadding, kDilation, kIsTransposed, kOutputPadding, kGroups };
enum Axis : uint8_t { kImage, kChannel, kY, kX };

/// One dimension is a second with a height of one.
inline Layout with_height(Layout layout) {
  if (layout.rank() == 3) {
    layout.strides.insert(kY, layout.sizes[kY] * layout.strides[kY]);
    layout.sizes.insert(kY, 1);
  }
  return layout;
}

/// One of two dimensions, which is not transposed.
struct Convolution {
  [[nodiscard]] Size filters() const { return weight.sizes[0]; }
  [[nodiscard]] Size outputs(int axis) const { return window[axis].outputs(input.sizes[kY + axis]); }
  [[nodiscard]] Sizes result_sizes() const { return {input.sizes[kImage], filters(), outputs(0), outputs(1)}; }
  /// Whether each result comes from one pixel, and each pixel gives one.
  [[nodiscard]] bool is_pointwise() const {
    return std::ranges::all_of(window,
                               [](const ir::Slide& s) { return s.taps == 1 && s.stride == 1 && s.padding == 0; });
  }
  [[nodiscard]] bool is_padded() const { return window[0].padding > 0 || window[1].padding > 0; }

  Layout input;
  Layout weight;
  ir::Window window;
  int64_t groups;
};

inline View restrided(View view, const Sizes& sizes, const Sizes& strides) {
  view.layout.sizes = sizes;
  view.layout.strides = strides;
  return view;
}

/// The step between the elements along some axes, innermost first, if they are evenly spaced at any size.
inline std::optional<Size> even_step(const Layout& layout, std::initializer_list<Axis> axes) {
  std::optional<Size> step;
  Size count = 1;
  for (const Axis axis : axes) {
    if (layout.sizes[axis].is(1)) continue;
    if (step && !same(layout.strides[axis], *step * count)) return std::nullopt;
    step = step.value_or(layout.strides[axis]);
    count *= layout.sizes[axis];
  }
  return step.value_or(1);
}

/// For an operand that is multiplied by zeros which eager skips. It skips the padding on some of its paths only.
inline void require_finite(Lowering& l, const View& view) {
  l.stop_if_any(view.layout.sizes, [&](const Index& index) { return is_nan(widen(l.load(view, index)) * 0); });
}

/// Returns the f32 sums, with the result's axes.
View convolve_image(Lowering& l, const Convolution& c, ir::BufferId input, ir::BufferId weight);

/// With pixels in the lanes. `weight` is contiguous. It returns the sums, with the result's axes.
View on_planes(Lowering& l, const Convolution& c, const View& input, const View& weight);

}  // namespace wick::ops::convolution
