// Elementary functions of f32 and f64 values, built from the IR's primitives so that they vectorise and fuse.
#pragma once

#include "ir/value.h"

namespace wick::ir {

Value exp(Value x);
/// exp(x) for x <= 0 or NaN, as softmax needs it.
Value exp_of_nonpositive(Value x);
Value expm1(Value x);
Value exp2(Value x);
Value log(Value x);
Value log2(Value x);
Value log10(Value x);
Value log1p(Value x);
Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
Value atan2(Value y, Value x);
Value sinh(Value x);
Value cosh(Value x);
Value tanh(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);
Value erf(Value x);
Value erfc(Value x);
// These two take only f32.
Value erfinv(Value x);
Value lgamma(Value x);

Value pow(Value base, Value exponent);
Value sigmoid(Value x);
Value gelu(Value x);
Value gelu_tanh(Value x);

}  // namespace wick::ir
