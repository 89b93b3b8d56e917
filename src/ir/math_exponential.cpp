// The functions that rest on exp. Each writes x as n ln 2 + r, takes a polynomial of r, and builds 2^n from bits.
#include <cmath>
#include <numbers>
#include <vector>

#include "ir/math.h"
#include "ir/math_support.h"

namespace wick::ir {
namespace {

using namespace coefficients;
using std::numbers::ln2;
using std::numbers::log2e;

/// A power of two is built this many binades too high, so that it is still normal where the result is denormal.
int headroom(Value x) { return fraction_bits(x) + 4; }

struct Reduced {
  Value n;
  Value r;
  Value field;  // Its low bits hold n + offset.

  /// The number whose exponent field is n + offset. A field of 0 gives 0, which spares the slow path of an underflow.
  [[nodiscard]] Value power() const { return field << fraction_bits(r); }
};

/// Writes x as n * step * ln 2 + r, and leaves an error of n * step * ln2_low in r.
Reduced reduce_roughly(Value x, int offset, double step = 1) {
  const Value field = fma(x, log2e / step, rounder(x) + offset);
  const Value n = field - (rounder(x) + offset);
  return {n, fma(n, -step * ln2_high(x), x), field};
}

Reduced reduce_exactly(Value x, int offset) {
  Reduced reduced = reduce_roughly(x, offset);
  reduced.r = fma(reduced.n, -ln2_low(x), reduced.r);
  return reduced;
}

/// Reduces x so that power() is 2^(n + headroom), or 0 where exp(x) is far below the least denormal.
Reduced reduce_with_headroom(Value x) {
  const int offset = exponent_bias(x) + headroom(x);
  return reduce_exactly(greater(-offset * ln2, x), offset);
}

Coefficients expm1_tail(Value r) { return by_type(r, kExpm1F32, kExpm1F64); }
Value small_expm1(Value r) { return fma(polynomial(r, expm1_tail(r)), r * r, r); }

Value small_exp(Value r) { return fma(fma(polynomial(r, expm1_tail(r)), r, 1), r, 1); }

/// 2^binades * exp(r): one instruction shorter than small_exp, and one ulp worse.
Value quick_small_exp(Value r, int binades) {
  const double scale = std::ldexp(1, binades);
  return fma(polynomial(r, by_type(r, kExpF32, kExpF64), scale), r, scale);
}

/// For an offset of twice the bias. The power of two may be out of range, so it is applied in two halves.
Value exp_in_halves(const Reduced& reduced) {
  const Value half = (reduced.field >> 1) << fraction_bits(reduced.r);
  const Value rest = bitcast(bits_of(reduced.power()) - bits_of(half), half.dtype());
  return small_exp(reduced.r) * half * rest;
}

/// 2^binades * exp(x + correction).
Value scaled_exp(Value x, int binades, Value correction = {}) {
  const int offset = 2 * exponent_bias(x) + binades;
  const double lowest = -offset * ln2;
  const double highest = (exponent_bias(x) + 4) * ln2;
  const Value bounded = clamp(x, lowest, highest);
  Reduced reduced = reduce_exactly(bounded, offset);
  if (correction) reduced.r = reduced.r + select(equal(bounded, x), correction, 0);
  return exp_in_halves(reduced);
}

/// Beyond this, exp(-x) is lost beside 1.
double saturation(Value x) { return by_type(x, 20, 40); }

/// 2^n / (2^n + exp(-r)), for an x that is not far above the saturation.
Value bounded_sigmoid(Value x) {
  const Reduced reduced = reduce_with_headroom(x);
  // Negating the odd coefficients spares negating r.
  const Coefficients tail = by_type(x, kExpF32, kExpF64);
  std::vector<double> mirrored{1};
  for (const double c : tail) mirrored.push_back(mirrored.size() % 2 == 1 ? -c : c);
  return reduced.power() / (reduced.power() + polynomial(reduced.r, mirrored, std::ldexp(1, headroom(x))));
}

/// max(x, 0), except that -0 stays and that -inf gives NaN, as it does in eager's gelu.
Value positive_part(Value x) { return x - lesser(x, 0); }

}  // namespace

Value exp(Value x) { return scaled_exp(x, 0); }
Value exp_of_sum(Value x, Value correction) { return scaled_exp(x, 0, correction); }

Value exp2(Value x) {
  const int offset = 2 * exponent_bias(x);
  const Value bounded = clamp(x, -offset, exponent_bias(x) + 4);
  const Value field = bounded + (rounder(x) + offset);
  const Value n = field - (rounder(x) + offset);
  return exp_in_halves({n, (bounded - n) * ln2, field});
}

Value exp_of_nonpositive(Value x) {
  const Reduced reduced = reduce_with_headroom(x);
  return quick_small_exp(reduced.r, -headroom(x)) * reduced.power();
}

// Half the result comes first, since 2^n overflows a little before expm1 does.
Value expm1(Value x) {
  const Reduced reduced = reduce_exactly(clamp(x, -saturation(x), by_type(x, 89, 710)), exponent_bias(x) - 1);
  const Value half = fma(small_expm1(reduced.r), reduced.power(), reduced.power() - 0.5);
  return select(abs(x) < 0x1p-60, x, half + half);
}

Value sinh(Value x) {
  const Value a = abs(x);
  const Value small = odd_series(a, by_type(x, kSinhF32, kSinhF64));
  const Value half = scaled_exp(a, -1);
  return select(a < 1, small, half - 0.25 / half) | sign_bit(x);
}

Value cosh(Value x) {
  const Value half = scaled_exp(abs(x), -1);
  return half + 0.25 / half;
}

// The addition theorem, with tanh(n ln 2 / 2) = (2^n - 1) / (2^n + 1). A large n hides the error of the reduction.
Value tanh(Value x) {
  const Reduced reduced = reduce_roughly(clamp(x, -saturation(x) / 2, saturation(x) / 2), exponent_bias(x), 0.5);
  const Value square = reduced.r * reduced.r;
  const Value small = fma(polynomial(square, by_type(x, kTanhF32, kTanhF64)), square, 1) * reduced.r;
  const Value above = reduced.power() + 1;
  const Value below = -(1 - reduced.power());  // Adding -0 keeps the sign of a zero.
  return fma(above, small, below) / fma(below, small, above);
}

// erf(a) = -expm1(log(erfc(a))). As in tanh, a rough reduction is enough.
Value erf(Value x) {
  const Value a = lesser(by_type(x, 4, 6), abs(x));
  const Value excess =
      is_f32(x) ? polynomial(a, kErfF32, -1) : polynomial(a, kErfF64Numerator, -1) / polynomial(a, kErfF64Denominator);
  const Reduced reduced = reduce_roughly(fma(excess, a, -a), exponent_bias(x));
  return abs(fma(small_expm1(reduced.r), reduced.power(), reduced.power() - 1)) | sign_bit(x);
}

// With t = 1 / (1 + a / 2), erfc(a) = t exp(-a^2) P(t). The rounding of t is taken back, since it would count in full.
Value erfc(Value x) {
  const Value a = lesser(by_type(x, 10.5, 27.5), abs(x));
  const Value t = 2 / (a + 2);
  const Value miss = fma(-t, a * 0.5, 1 - t);
  const Value square = a * a;
  const Value factor = polynomial(t - 0.5, by_type(x, kErfcF32, kErfcF64));
  const Value tail = fma(t, factor, t * factor * miss * fma(t, 1.25, 1)) * exp_of_sum(-square, fma(-a, a, square));
  return select(x < 0, 2 - tail, tail);
}

Value sigmoid(Value x) { return bounded_sigmoid(lesser(saturation(x), x)); }

// gelu(x) = h + |h| (1 - erfc(sqrt(2) |h|)), where h = x / 2. The fourth root of erfc is flat enough for one
// polynomial, so an f32 needs neither an exponential nor a division.
Value gelu(Value x) {
  const Value h = x * 0.5;
  if (!is_f32(x)) return h * (1 + erf(x * (std::numbers::sqrt2 / 2)));
  constexpr double kEnd = 2.6875;  // Of the fit. There its fourth power is lost beside 1.
  const Value a = lesser(abs(h), kEnd);
  const Value root = fma(polynomial(a, kGeluF32), a, 1);
  const Value square = root * root;
  return fma(fma(square, square, -1), h | -0.0, h);
}

// max(x, 0) + u cdf(u), where u = -|x| and the cdf is (1 + tanh(y)) / 2 = sigmoid(2 y).
Value gelu_tanh(Value x) {
  constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = kLinear * 0.044715;
  const Value u = greater(x | -0.0, -100);
  return fma(u, bounded_sigmoid(u * fma(u * u, kCubic, kLinear)), positive_part(x));
}

}  // namespace wick::ir
