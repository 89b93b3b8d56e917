#include "ir/scalar_functions.h"

#include <cmath>
#include <stdexcept>
#include <type_traits>

namespace wick::ir {
namespace {

template <class T, auto f>
void apply(void* a, const void* b, int64_t count) {
#ifdef __x86_64__
  // The caller left the upper halves of the vector registers in use, which slows the SSE code of libm.
  asm volatile("vzeroupper");
#endif
  for (int64_t lane = 0; lane < count; ++lane) {
    T& value = static_cast<T*>(a)[lane];
    value = static_cast<T>(f(value, static_cast<const T*>(b)[lane]));
  }
}

template <class T>
LaneFunction real_function(ScalarFunction function) {
  using enum ScalarFunction;
  switch (function) {
    case Sin: return apply<T, [](T x, T) { return std::sin(x); }>;
    case Cos: return apply<T, [](T x, T) { return std::cos(x); }>;
    case Fmod: return apply<T, [](T x, T y) { return std::fmod(x, y); }>;
    default: throw std::logic_error("a scalar function has no floating-point form");
  }
}

template <class T>
T integer_power(T base, T exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? ((exponent & 1) != 0 ? base : 1) : 0;
  std::make_unsigned_t<T> result = 1;
  for (std::make_unsigned_t<T> square = base; exponent != 0; exponent >>= 1, square *= square) {
    if ((exponent & 1) != 0) result *= square;
  }
  return static_cast<T>(result);
}

template <class T>
T wrapping_quotient(T a, T b) {
  if (b == -1) return static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(a));
  return b == 0 ? 0 : a / b;
}

template <class T>
LaneFunction integer_function(ScalarFunction function) {
  using enum ScalarFunction;
  constexpr T kAmountMask = sizeof(T) * 8 - 1;
  switch (function) {
    case Pow: return apply<T, integer_power<T>>;
    case Fmod: return apply<T, [](T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }>;
    case TruncDivide: return apply<T, wrapping_quotient<T>>;
    case ShiftLeft: return apply<T, [](T a, T b) { return a << (b & kAmountMask); }>;
    case ShiftRight: return apply<T, [](T a, T b) { return (a >> (b & kAmountMask)); }>;
    default: throw std::logic_error("a scalar function has no integer form");
  }
}

}  // namespace

LaneFunction lane_function(ScalarFunction function, Dtype dtype) {
  switch (dtype) {
    case Dtype::F32: return real_function<float>(function);
    case Dtype::F64: return real_function<double>(function);
    case Dtype::I32: return integer_function<int32_t>(function);
    case Dtype::I64: return integer_function<int64_t>(function);
    default: throw std::logic_error("a scalar function needs an arithmetic type");
  }
}

}  // namespace wick::ir
