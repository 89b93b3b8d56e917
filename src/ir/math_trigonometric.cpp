// sin and cos write x as n pi + r, for a whole or a half n, and take the sine of r. tan goes in half those steps.
#include <numbers>

#include "ir/math.h"
#include "ir/math_support.h"

namespace wick::ir {
namespace {

constexpr std::array kPiF32{0x1.921fb6p+1, -0x1.777a5cp-24, -0x1.ee59dap-49};
constexpr std::array kPiF64{0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53, -0x1.f1976b7ed8fbcp-109};

/// sin(x - n pi), negated if the lowest bit of `parity` is set.
Value reduced_sine(Value x, Value n, Value parity) {
  Value r = x;
  for (const double part : by_type(x, kPiF32, kPiF64)) r = fma(n, -part, r);
  const Value sine = odd_series(r, by_type(x, coefficients::kSinF32, coefficients::kSinF64));
  return clamp(sine, -1, 1) ^ (parity << (8 * bytes_of(x.dtype()) - 1));
}

/// Three parts of pi are too few for a huge x. That is rare enough to take one lane at a time.
Value unless_huge(ScalarFunction function, Value x, Value result) {
  const Value is_huge = abs(x) > by_type(x, 0x1p19, 0x1p44);
  return select(is_huge, call_if(is_huge, function, x), result);
}

}  // namespace

Value sin(Value x) {
  const Value a = abs(x);
  const Value parity = fma(a, std::numbers::inv_pi, rounder(x));
  return unless_huge(ScalarFunction::Sin, x, reduced_sine(a, parity - rounder(x), parity) ^ sign_bit(x));
}

// cos(x) = (-1)^k sin(x - (k - 1/2) pi).
Value cos(Value x) {
  const Value a = abs(x);
  const Value parity = fma(a, std::numbers::inv_pi, 0.5) + rounder(x);
  return unless_huge(ScalarFunction::Cos, x, reduced_sine(a, parity - rounder(x) - 0.5, parity));
}

Value tan(Value x) {
  const Value a = abs(x);
  const Value parity = fma(a, 2 * std::numbers::inv_pi, rounder(x));
  Value r = a;
  for (const double part : by_type(x, kPiF32, kPiF64)) r = fma(parity - rounder(x), -part / 2, r);
  const Value small = odd_series(r, by_type(x, coefficients::kTanF32, coefficients::kTanF64));
  const Value is_even = equal(bits_of(parity) & 1, 0);
  return unless_huge(ScalarFunction::Tan, x, select(is_even, small, -1 / small) ^ sign_bit(x));
}

}  // namespace wick::ir
