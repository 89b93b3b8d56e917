// The functions that rest on log. Each writes x as 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
#include <cmath>
#include <numbers>

#include "ir/math.h"
#include "ir/math_support.h"

namespace wick::ir {
namespace {

using namespace coefficients;

struct Split {
  Value e;
  Value f;
};

/// A number as the sum of two, the second far smaller.
struct Pair {
  Value high;
  Value low;
};

Split split_normal(Value x) {
  const Value start = bits_of(constant_like(x, std::numbers::sqrt2 / 2));
  const Value shifted = bits_of(x) - start + bits_of(constant_like(x, 1));
  const Value fraction = shifted & ((int64_t{1} << fraction_bits(x)) - 1);
  const Value field = bitcast(shifted >> fraction_bits(x), x.dtype()) | rounder(x);
  return {field - (rounder(x) + exponent_bias(x)), bitcast(fraction + start, x.dtype()) - 1};
}

Split split(Value x) {
  constexpr int kLift = 54;
  const Value is_denormal = x < by_type(x, std::numeric_limits<float>::min(), std::numeric_limits<double>::min());
  const Split lifted = split_normal(select(is_denormal, x * std::ldexp(1, kLift), x));
  return {select(is_denormal, lifted.e - kLift, lifted.e), lifted.f};
}

/// log1p(f) = 2 atanh(s), where s = f / (2 + f). Since 2 s = f - s f, the rounding of s touches only the small terms.
Value log1p_by_atanh(Value f, Coefficients tail) {
  const Value s = f / (f + 2);
  const Value square = s * s;
  return fma(s, polynomial(square, tail, 2) * square - f, f);
}

Value small_log1p(Value f) { return is_f32(f) ? fma(polynomial(f, kLogF32), f * f, f) : log1p_by_atanh(f, kAtanhF64); }

/// Corrects a logarithm where x is not positive and finite.
Value with_special_cases(Value x, Value logarithm) {
  const double largest = by_type(x, std::numeric_limits<float>::max(), std::numeric_limits<double>::max());
  // x - largest is below any logarithm, unless x is infinite or NaN.
  const Value of_positive = greater(logarithm, x - largest);
  return select(x < 0, kNan, select(equal(x, 0), -kInfinity, of_positive));
}

/// Exact if a is 0 or is at least as large as b.
Pair ordered_sum(Value a, Value b) {
  const Value high = a + b;
  return {high, (a - high) + b};
}

Pair exact_product(Value a, Operand b) {
  const Value high = a * b;
  return {high, fma(a, b, -high)};
}

/// 2 s^3 / 3 + 2 s^5 / 5 + ...
Pair atanh_excess(Value s) {
  constexpr double kTwoThirdsLow = 0x1.5555555555555p-55;
  const Pair square = exact_product(s, s);
  const Pair cube = exact_product(square.high, s);
  const Pair lead = exact_product(cube.high, 2.0 / 3);
  const Value rest = fma(polynomial(square.high, kLongAtanhF64, 2), square.high, kTwoThirdsLow);
  return {lead.high, fma(cube.high, rest, fma(fma(square.low, s, cube.low), 2.0 / 3, lead.low))};
}

/// The logarithm of an f64 to about 64 bits, since a power multiplies its error by up to 745.
Pair long_log(Value x) {
  const auto [e, f] = split(x);
  const Pair divisor = ordered_sum(constant_like(x, 2), f);
  const Value reciprocal = 1 / divisor.high;
  const Value s = f * reciprocal;
  const Value s_low = fma(-s, divisor.low, fma(-s, divisor.high, f)) * reciprocal;
  const Pair excess = atanh_excess(s);
  const Pair series = ordered_sum(s + s, excess.high);
  const Value series_low = fma(s_low + s_low, fma(s, s, 1), series.low + excess.low);
  const Pair binades = exact_product(e, ln2_high(x));
  const Pair sum = ordered_sum(binades.high, series.high);
  return ordered_sum(sum.high, sum.low + fma(e, ln2_low(x), binades.low) + series_low);
}

Value f64_power(Value magnitude, Value exponent) {
  const Pair logarithm = long_log(magnitude);
  const Pair product = exact_product(with_special_cases(magnitude, logarithm.high), exponent);
  return exp_of_sum(product.high, fma(logarithm.low, exponent, product.low));
}

Value f32_power(Value magnitude, Value exponent) {
  const auto wide = [](Value x) { return cast(x, Dtype::F64); };
  const auto [e, f] = split(magnitude);
  const Value binades = wide(with_special_cases(magnitude, e));
  const Value product = fma(binades, std::numbers::ln2, log1p_by_atanh(wide(f), kShortAtanhF64)) * wide(exponent);
  const Value high = cast(product, Dtype::F32);
  return exp_of_sum(high, cast(product - wide(high), Dtype::F32));
}

Value is_whole(Value x) { return equal(round(x, Rounding::Nearest), x); }

}  // namespace

Value log(Value x) {
  const auto [e, f] = split(x);
  return with_special_cases(x, fma(e, ln2_high(x), small_log1p(f)));
}

Value log2(Value x) {
  const auto [e, f] = split(x);
  return with_special_cases(x, fma(small_log1p(f), std::numbers::log2e, e));
}

// One rounding of the large part keeps it exact at the powers of ten.
Value log10(Value x) {
  const auto [e, f] = split(x);
  const Value small = fma(small_log1p(f), std::numbers::log10e, e * by_type(x, -0x1.ec10cp-27, -0x1.9dc1da994fd21p-59));
  return with_special_cases(x, fma(e, by_type(x, 0x1.344136p-2, 0x1.34413509f79ffp-2), small));
}

Value log1p(Value x) {
  const Value sum = x + 1;
  const Value lost = (x - (sum - 1)) / sum;
  const auto [e, f] = split_normal(sum);
  return with_special_cases(sum, fma(e, ln2_high(x), small_log1p(f) + lost)) | sign_bit(x);
}

Value pow(Value base, Value exponent) {
  const Value magnitude = abs(base);
  const Value power = is_f32(base) ? f32_power(magnitude, exponent) : f64_power(magnitude, exponent);
  const Value is_one = equal(exponent, 0) | equal(base, 1) | (equal(base, -1) & is_whole(exponent));
  const Value is_odd = is_whole(exponent) & !is_whole(exponent * 0.5);
  const Value is_complex = (base < 0) & (base > -kInfinity) & !is_whole(exponent);
  return select(is_complex, kNan, select(is_one, 1, power) | select(is_odd, sign_bit(base), 0));
}

}  // namespace wick::ir
