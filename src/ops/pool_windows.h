// What sliding and adaptive pools share. Small windows are unrolled. Their taps are clamped into the tensor, and the
// scheduler cuts the loops where a clamp takes effect, so that the interior pays nothing for the edges.
#pragma once

#include "ops/lowering.h"

namespace wick::ops {

/// The stretch of one axis that a result's position covers.
struct Span {
  Size start;
  Size taps;
  int64_t dilation = 1;
  Size first;  // The part that lies inside the tensor is [first, end).
  Size end;
  int64_t safe_taps = 0;  // These first ones never pass the end, which is hard to prove of a symbolic size.
};
using Window = PerAxis<Span>;

/// Declines unless the operand is [batch,] channels and then `axes` more, of which only the batch may be empty.
void check_image(const Tensor& self, int axes);

Value average(Lowering& l, const Window& window, const Index& index, Size divisor);
Value greatest_in(Lowering& l, const Window& window, const Index& index);
/// Defines the greatest elements, and their places in their planes or volumes.
void define_greatest(Lowering& l, absl::FunctionRef<Window(const Index&)> window_at);

}  // namespace wick::ops
