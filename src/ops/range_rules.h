#pragma once

#include "ops/ranges.h"

namespace wick::ops {

/// One call of an operator that gives or writes integers.
struct RangeQuestion {
  const Operator& op;
  const Operands& args;
  const Tensor& result;
  int which;  // Of the results.
  absl::FunctionRef<std::optional<Range>(TensorId)> of_operand;
};

/// What the result's elements may be, if the operator has a rule for that.
std::optional<Range> result_range(const RangeQuestion& question);

inline Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
/// What the values may be after a cast.
Range wrapped(Range range, Dtype dtype);

}  // namespace wick::ops
