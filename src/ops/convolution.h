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

struct Convolution {
  explicit Convolution(const Operands& args) {
    const int rank = args.tensor(kInput).rank();
    require(!args.is_set(kIsTransposed) && (rank == 3 || rank == 4), "it is transposed, or has three dimensions");
    require(args.tensor(kWeight).rank() == rank, "the sizes do not match");
    input = with_height(args.tensor(kInput));
    weight = with_height(args.tensor(kWeight));
    require(input.dtype == weight.dtype, "the dtypes differ");
    require(!input.is_empty() && !weight.is_empty(), "a tensor is empty");
    groups = args.size(kGroups).fixed();
    require(groups > 0 && input.sizes[kChannel] == weight.sizes[kChannel] * groups && filters() % groups == 0,
            "the sizes do not match");
    for (int axis = 4 - rank; axis < 2; ++axis) window[axis] = read_slide(args, axis, rank - 2);
    args.require_multipliable(input.dtype, product(result_sizes()),
                              weight.sizes[kChannel] * window[0].taps * window[1].taps);
  }

  [[nodiscard]] ir::Slide read_slide(const Operands& args, int axis, int axes) const {
    const auto parameter = [&](Place place, int64_t least) {
      require(args[place].count == 1 || args[place].count == axes);
      const int64_t value = args.size(place, args[place].count == 1 ? 0 : axis).fixed();
      require(value >= least && value <= ir::Slide::kLargest);
      return value;
    };
    parameter(kOutputPadding, 0);
    const ir::Slide slide{weight.sizes[kY + axis].fixed(), parameter(kStride, 1), parameter(kPadding, 0),
                          parameter(kDilation, 1)};
    require(slide.taps <= ir::Slide::kLargest && input.sizes[kY + axis] + 2 * slide.padding >= slide.reach(),
            "the kernel is larger than the input");
    return slide;
  }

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

/// Eager multiplies the padding by the weights on some of its paths and skips it on others, which shows if a weight is
/// not finite.
inline void require_finite_weights(Lowering& l, const View& weight) {
  l.stop_if_any(weight.layout.sizes, [&](const Index& index) { return is_nan(l.load(weight, index) * 0); });
}

/// With pixels in the lanes. `weight` is contiguous. It returns the sums, with the result's axes.
View on_planes(Lowering& l, const Convolution& c, const View& input, const View& weight);

}  // namespace wick::ops::convolution
