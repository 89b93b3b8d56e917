// Functions that have no vector form. A kernel spills its lanes and calls one of these on them.
#pragma once

#include <cstdint>

#include "ir/dtype.h"

namespace wick::ir {

enum class ScalarFunction : uint8_t {
  // For f32 and f64.
  Exp,
  Expm1,
  Log,
  Log1p,
  Sin,
  Cos,
  Sinh,
  Cosh,
  Tanh,
  Erf,
  // For those, i32 and i64. An integer divisor of 0 gives 0, and raises no signal.
  Pow,
  Fmod,
  TruncDivide,
  // For i32 and i64, with the amount in range.
  ShiftLeft,
  ShiftRight,
};

/// Sets a[i] to f(a[i], b[i]).
using LaneFunction = void (*)(void* a, const void* b, int64_t count);

LaneFunction lane_function(ScalarFunction function, Dtype dtype);

}  // namespace wick::ir
