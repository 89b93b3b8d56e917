// lgamma of an f32, by Stirling's series. It works in f64, since its terms cancel near the function's zeros.
#include <cmath>
#include <numbers>

#include "ir/math.h"
#include "ir/math_support.h"

namespace wick::ir {

Value lgamma(Value x) {
  constexpr int kShift = 8;  // From here on the series is exact enough.
  constexpr std::array kStirling{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156};
  using std::numbers::pi;
  const Value a = cast(abs(x), Dtype::F64);
  const Value z = select(a < kShift, a + kShift, a);
  Value rising = a;
  for (int step = 1; step < kShift; ++step) rising = fma(rising, a, rising * step);
  // Gamma(-a) = -pi / (a sin(pi a) Gamma(a)), and both factors share one logarithm.
  const Value sine = odd_series(abs(a - round(a, Rounding::Nearest)) * pi, coefficients::kSinF64);
  const Value factor = select(a < kShift, rising, 1) / select(x < 0, a * sine * std::numbers::inv_pi, 1);
  const Value inverse = 1 / z;
  const Value series = fma(polynomial(inverse * inverse, kStirling), inverse, std::log(2 * pi) / 2);
  const Value result = cast(fma(z - 0.5, log(z), -z) - log(factor) + series, Dtype::F32);
  return select(equal(x, 1) | equal(x, 2), 0,
                select(equal(abs(x), kInfinity), kInfinity, select(x < 0, -result, result)));
}

}  // namespace wick::ir
