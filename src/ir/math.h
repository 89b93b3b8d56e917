// Elementary functions of f32 and f64 values, built from the IR's primitives so that they vectorise and fuse.
#pragma once

#include "ir/value.h"

namespace wick::ir {

Value exp(Value x);
/// exp(x) for x <= 0 or NaN, as softmax needs it.
Value exp_of_nonpositive(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value sin(Value x);
Value cos(Value x);
Value sinh(Value x);
Value cosh(Value x);
Value tanh(Value x);
Value erf(Value x);
Value pow(Value base, Value exponent);
Value sigmoid(Value x);
Value gelu(Value x);
Value gelu_tanh(Value x);

}  // namespace wick::ir
