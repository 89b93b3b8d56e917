// What the files of elementary functions share.
#pragma once

#include <limits>
#include <span>

#include "ir/math_coefficients.h"
#include "ir/value.h"

namespace wick::ir {

using Coefficients = std::span<const double>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

inline bool is_f32(Value x) { return x.dtype() == Dtype::F32; }
inline double by_type(Value x, double f32, double f64) { return is_f32(x) ? f32 : f64; }
inline Coefficients by_type(Value x, Coefficients f32, Coefficients f64) { return is_f32(x) ? f32 : f64; }

inline int fraction_bits(Value x) { return is_f32(x) ? 23 : 52; }
inline int exponent_bias(Value x) { return is_f32(x) ? 127 : 1023; }
inline Value bits_of(Value x) { return bitcast(x, is_f32(x) ? Dtype::I32 : Dtype::I64); }
/// Adding this to a much smaller number rounds it to an integer, which then sits in the low bits of the sum.
inline double rounder(Value x) { return by_type(x, 0x1.8p23, 0x1.8p52); }

/// ln 2 in the type of x, and what that leaves out.
inline double ln2_high(Value x) { return by_type(x, 0x1.62e43p-1, 0x1.62e42fefa39efp-1); }
inline double ln2_low(Value x) { return by_type(x, -0x1.05c61p-29, 0x1.abc9e3b39803fp-56); }

/// Keeps a NaN.
inline Value clamp(Value x, double low, double high) { return lesser(high, greater(low, x)); }

/// scale * (c[0] + c[1] x + ...).
inline Value polynomial(Value x, Coefficients c, double scale = 1) {
  Value sum = constant_like(x, scale * c.back());
  for (size_t k = c.size() - 1; k-- > 0;) sum = fma(sum, x, scale * c[k]);
  return sum;
}

/// x + x^3 (c[0] + c[1] x^2 + ...).
inline Value odd_series(Value x, Coefficients c) {
  const Value square = x * x;
  return fma(polynomial(square, c), square * x, x);
}

/// exp(x + correction), for a correction of a few ulp of x. It is ignored where the result is 0 or infinite.
Value exp_of_sum(Value x, Value correction);

}  // namespace wick::ir
