// What the ways to resize an image share.
#pragma once

#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops {

/// One resized axis.
struct Resize {
  Resize(const Operands& args, int first_scale, int i)
      : axis(2 + i), from(args.tensor(0).sizes[axis]), to(args.size(1, i)) {
    if (args.has(first_scale + i)) scale = args.scalar(first_scale + i).fixed();
  }

  /// How far the source moves for each step of the result.
  [[nodiscard]] Value step(Lowering& l, Dtype dtype) const {
    return scale > 0 ? l.constant(dtype, 1 / scale) : cast(l.position(from), dtype) / cast(l.position(to), dtype);
  }

  /// The same, if the centres of the first and of the last elements are aligned.
  [[nodiscard]] Value corner_step(Lowering& l, Dtype dtype) const {
    return cast(l.position(from - 1), dtype) / cast(l.position(max(to - 1, 1)), dtype);
  }

  /// The element at or before a source position.
  [[nodiscard]] Value floor(Lowering& l, Value position) const {
    return lesser(cast(lesser(cast(position, Dtype::F32), 0x1p62), Dtype::I64), l.position(from - 1));
  }

  int axis;
  Size from;
  Size to;
  double scale = 0;
};

inline void resize_shape(const Operands& args, Results& results, int axes) {
  const Tensor& self = args.tensor(0);
  require(self.rank() == axes + 2 && args[1].count == axes, "the tensor has the wrong number of dimensions");
  require(!self.is_empty(), "the tensor is empty");
  Sizes sizes = self.sizes;
  for (int i = 0; i < axes; ++i) {
    sizes[2 + i] = args.size(1, i);
    require(sizes[2 + i] > 0, "a size is not positive");
  }
  results.add(dense(self.dtype, sizes, suggested_format(self)));
}

/// For the filters with more than two taps.
inline void wide_resize_shape(const Operands& args, Results& results) {
  require(is_float(args.tensor(0).dtype), "it interpolates integers");
  require(!is_half(args.tensor(0).dtype), "it accumulates in a narrow dtype");
  resize_shape(args, results, 2);
}

/// The weights of the four elements around a position that lies `t` past the second, by Keys's cubic.
inline std::array<Value, 4> cubic_weights(Value t, double steepness = -0.75) {
  const auto near = [=](Value x) { return fma(fma(x, steepness + 2, -(steepness + 3)) * x, x, 1); };
  const auto far = [=](Value x) {
    return fma(fma(fma(x, steepness, -5 * steepness), x, 8 * steepness), x, -4 * steepness);
  };
  return {far(t + 1), near(t), near(1 - t), far(1 - t + 1)};
}

}  // namespace wick::ops
