// The inverses of the trigonometric and hyperbolic functions, and of erf.
#include <numbers>

#include "ir/math.h"
#include "ir/math_support.h"

namespace wick::ir {
namespace {

using namespace coefficients;
using std::numbers::pi;

Value small_atan(Value t) { return odd_series(t, by_type(t, kAtanF32, kAtanF64)); }

/// asin(a) up to 1/2. Above that it is acos(a) / 2, which is asin(sqrt((1 - a) / 2)).
Value folded_asin(Value a) {
  const Value square = select(a > 0.5, fma(a, -0.5, 0.5), a * a);
  const Value s = select(a > 0.5, sqrt(square), a);
  return fma(polynomial(square, by_type(a, kAsinF32, kAsinF64)), square * s, s);
}

/// log1p(excess), or log(2 a) where the square of a might overflow.
Value log_of_growth(Value a, Value excess) {
  const Value is_huge = a > 0x1p60;
  return log1p(select(is_huge, a, excess)) + select(is_huge, constant_like(a, std::numbers::ln2), 0);
}

}  // namespace

Value asin(Value x) {
  const Value folded = folded_asin(abs(x));
  return select(abs(x) > 0.5, fma(folded, -2, pi / 2), folded) | sign_bit(x);
}

Value acos(Value x) {
  const Value folded = folded_asin(abs(x));
  return select(abs(x) > 0.5, select(x > 0, folded + folded, fma(folded, -2, pi)), pi / 2 - (folded ^ sign_bit(x)));
}

Value atan(Value x) {
  const Value a = abs(x);
  const Value angle = small_atan(select(a > 1, 1 / a, a));
  return select(a > 1, pi / 2 - angle, angle) | sign_bit(x);
}

Value atan2(Value y, Value x) {
  const Value is_steep = abs(y) > abs(x);
  const Value rise = select(is_steep, abs(x), abs(y));
  const Value run = select(is_steep, abs(y), abs(x));
  // Two zeros or two infinities have no quotient.
  const Value angle = small_atan(select(equal(rise, run), cast(rise > 0, x.dtype()), rise / run));
  const Value in_quadrant = select(is_steep, pi / 2 - angle, angle);
  return select(has_sign_bit(x), pi - in_quadrant, in_quadrant) | sign_bit(y);
}

Value asinh(Value x) {
  const Value a = abs(x);
  return log_of_growth(a, fma(a, a / (sqrt(fma(a, a, 1)) + 1), a)) | sign_bit(x);
}

Value acosh(Value x) {
  const Value t = x - 1;
  return select(x < 1, kNan, log_of_growth(x, t + sqrt(fma(t, t, t + t))));
}

Value atanh(Value x) {
  const Value a = abs(x);
  return (log1p((a + a) / (1 - a)) * 0.5) | sign_bit(x);
}

Value erfinv(Value x) {
  const Value w = -log(fma(x, -x, 1));
  const Value ratio = select(w < 5, polynomial(w - 2.5, kErfinvCentreF32), polynomial(sqrt(w) - 3, kErfinvTailF32));
  return select(equal(abs(x), 1), kInfinity, ratio) * x;
}

}  // namespace wick::ir
