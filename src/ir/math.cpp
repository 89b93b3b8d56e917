#include "ir/math.h"

#include <numbers>

namespace wick::ir {

Value exp(Value x) { return call(ScalarFunction::Exp, x); }
Value exp_of_nonpositive(Value x) { return exp(x); }
Value expm1(Value x) { return call(ScalarFunction::Expm1, x); }
Value log(Value x) { return call(ScalarFunction::Log, x); }
Value log1p(Value x) { return call(ScalarFunction::Log1p, x); }
Value sin(Value x) { return call(ScalarFunction::Sin, x); }
Value cos(Value x) { return call(ScalarFunction::Cos, x); }
Value sinh(Value x) { return call(ScalarFunction::Sinh, x); }
Value cosh(Value x) { return call(ScalarFunction::Cosh, x); }
Value tanh(Value x) { return call(ScalarFunction::Tanh, x); }
Value erf(Value x) { return call(ScalarFunction::Erf, x); }
Value pow(Value base, Value exponent) { return call(ScalarFunction::Pow, base, exponent); }
Value sigmoid(Value x) { return 1 / (1 + exp(-x)); }
Value gelu(Value x) { return x * 0.5 * (1 + erf(x * (std::numbers::sqrt2 / 2))); }
Value gelu_tanh(Value x) { return x * 0.5 * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))); }

}  // namespace wick::ir
