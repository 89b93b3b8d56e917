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

enum class Sums : uint8_t { Any, MustBeFinite };

/// Of vectors, matrices or batches of f32, halves or int8. It returns f32 sums with the result's sizes.
View multiply(Lowering& l, View left, View right, Sums sums = Sums::Any);

}  // namespace wick::ops
