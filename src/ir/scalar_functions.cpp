#include "ir/scalar_functions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <type_traits>

namespace wick::ir {
namespace {

using Doubles [[gnu::vector_size(16)]] = double;
using Words [[gnu::vector_size(16)]] = uint64_t;

/// sin(x + turns * pi). In f64 an f32 below 2^28 reduces without the long arithmetic of libm.
Doubles shifted_sines(Doubles x, double turns) {
  constexpr double kRounder = 0x1.8p52;
  // The first two parts of pi have 25 bits, so their products with a whole or half n below 2^27 are exact.
  constexpr std::array kPi{0x1.921fb5p+1, 0x1.110b46p-25, 0x1.1a62633145c07p-53};
  const Doubles whole = x * std::numbers::inv_pi + turns + kRounder;
  const Doubles n = whole - kRounder - turns;
  const Doubles r = x - n * kPi[0] - n * kPi[1] - n * kPi[2];
  const Doubles s = r * r;
  const Doubles low = (1 - s * (1 / 6.0)) + s * s * (1 / 120.0 - s * (1 / 5040.0));
  const Doubles high = (1 / 362880.0 - s * (1 / 39916800.0)) + s * s * (1 / 6227020800.0);
  return std::bit_cast<Doubles>(std::bit_cast<Words>((low + s * s * (s * s) * high) * r) ^ std::bit_cast<Words>(whole)
                                                                                               << 63);
}

template <bool kIsCosine>
void float_sines(void* a, const void* b, int64_t count) {
  leave_vector_state();
  auto* const xs = static_cast<float*>(a);
  if (count % 2 != 0 || !std::all_of(xs, xs + count, [](float x) { return std::abs(x) < 0x1p28F; })) {
    return apply<float, [](float x, float) -> float {
      if (std::abs(x) < 0x1p28F) return shifted_sines(Doubles{x}, kIsCosine ? 0.5 : 0)[0];
      return kIsCosine ? std::cos(x) : std::sin(x);
    }>(a, b, count);
  }
  for (int64_t lane = 0; lane < count; lane += 2) {
    const Doubles pair = shifted_sines(Doubles{xs[lane], xs[lane + 1]}, kIsCosine ? 0.5 : 0);
    xs[lane] = static_cast<float>(pair[0]);
    xs[lane + 1] = static_cast<float>(pair[1]);
  }
}

template <class T>
LaneFunction real_function(ScalarFunction function) {
  using enum ScalarFunction;
  switch (function) {
    case Sin: return std::is_same_v<T, float> ? float_sines<false> : apply<T, [](T x, T) { return std::sin(x); }>;
    case Cos: return std::is_same_v<T, float> ? float_sines<true> : apply<T, [](T x, T) { return std::cos(x); }>;
    case Tan: return apply<T, [](T x, T) { return std::tan(x); }>;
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
