// What the lowerings of matrix products share.
#pragma once

#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops {

inline View transposed(View view) {
  const int last = view.layout.rank() - 1;
  swap_axes(view.layout, last - 1, last);
  return view;
}

/// Of a contiguous tensor, with all axes but the last as one.
inline View as_matrix(View view) {
  if (Layout& layout = view.layout; layout.rank() > 2) {
    const Size depth = std::exchange(layout.sizes.back(), 1);
    layout.sizes = {layout.numel(), depth};
    layout.strides = {depth, 1};
  }
  return view;
}

enum class Sums : uint8_t {
  Any,
  MustBeFinite,
  OfSevenBits,  // The left operand holds integers within 64 of zero.
};

/// Of vectors, matrices or batches of f32, halves or int8. It returns f32 sums with the result's sizes.
View multiply(Lowering& l, View left, View right, Sums sums = Sums::Any);

}  // namespace wick::ops
