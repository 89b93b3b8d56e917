// Functions that have no vector form. A kernel spills its lanes and calls one of these on them.
#pragma once

#include <cstdint>

#include "ir/dtype.h"

namespace wick::ir {

enum class ScalarFunction : uint8_t {
  // For f32 and f64.
  Sin,
  Cos,
  Tan,
  // For those, i32 and i64. An integer divisor of 0 gives 0, and raises no signal.
  Fmod,
  // For i32 and i64.
  TruncDivide,
  Pow,
  // For those, with the amount in range.
  ShiftLeft,
  ShiftRight,
};

/// Sets a[i] to f(a[i], b[i]).
using LaneFunction = void (*)(void* a, const void* b, int64_t count);

/// The caller left the upper halves of the vector registers in use, which slows SSE code.
inline void leave_vector_state() {
#ifdef __x86_64__
  asm volatile("vzeroupper");
#endif
}

/// The LaneFunction of `f`.
template <class T, auto f>
void apply(void* a, const void* b, int64_t count) {
  leave_vector_state();
  for (int64_t lane = 0; lane < count; ++lane) {
    T& value = static_cast<T*>(a)[lane];
    value = static_cast<T>(f(value, static_cast<const T*>(b)[lane]));
  }
}

LaneFunction lane_function(ScalarFunction function, Dtype dtype);

}  // namespace wick::ir
