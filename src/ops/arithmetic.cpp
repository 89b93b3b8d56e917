
#include "ir/fold.h"
#include "ir/math.h"
#include "ops/pointwise.h"
#include "ops/promotion.h"

namespace wick::ops {
namespace {

using ir::Rounding;
using ir::ScalarFunction;

Dtype dtype_of(const Operands& args, int i) { return args.is_tensor(i) ? args.tensor(i).dtype : args.scalar(i).dtype; }

void check_alpha(const Operands& args, Dtype common, Results& /*results*/) {
  const Scalar alpha = args.scalar(2);
  if (alpha.dtype == Dtype::I64 && alpha.bits.hint() == 1) return;
  require(alpha.dtype == Dtype::Bool ? common == Dtype::Bool : is_float(common) || alpha.dtype == Dtype::I64,
          "alpha does not suit the dtype");
  require_fits(alpha, common);
}

void check_subtraction(const Operands& args, Dtype common, Results& results) {
  require(dtype_of(args, 0) != Dtype::Bool && dtype_of(args, 1) != Dtype::Bool, "booleans cannot be subtracted");
  check_alpha(args, common, results);
}

/// a + alpha * b, rounded once as eager's is.
Value add_scaled(const Elements& x, Value a, Value b, bool subtracts) {
  const Scalar alpha = x.args().scalar(2);
  if (alpha.dtype == Dtype::I64 && alpha.bits.is(1)) return subtracts ? a - b : a + b;
  const Value scale = x.rounded(x[2]);
  return fma(b, subtracts ? -scale : scale, a);
}

void check_divisor(const Operands& args, Dtype common, Results& results) {
  if (is_float(common)) return;
  if (args.is_tensor(1)) {
    results.require({.tensor = args.id(1), .nonzero_as = common});
  } else {
    require(ir::constant_bits(common, args.scalar(1).bits.hint()) != 0, "it divides by zero");
  }
}

Value trunc_divide(Value a, Value b) {
  if (is_float(a.dtype())) return round(a / b, Rounding::TowardZero);
  if (a.dtype() == Dtype::I64) return call(ScalarFunction::TruncDivide, a, b);
  return cast(cast(a, Dtype::F64) / cast(b, Dtype::F64), Dtype::I32);  // An f64 quotient never rounds up to an integer.
}

/// Exact: while the quotient is an exact integer, a fused multiply-add leaves the remainder, or one divisor less.
Value real_remainder(Value a, Value b) {
  const Value quotient = round(abs(a) / abs(b), Rounding::TowardZero);
  const Value rest = fma(-quotient, abs(b), abs(a));
  const Value usual = select(rest < 0, rest + abs(b), rest) | sign_bit(a);
  const Value is_rare = is_nan(rest) | (quotient >= (a.dtype() == Dtype::F32 ? 0x1p23 : 0x1p52));
  return select(is_rare, call_if(is_rare, ScalarFunction::Fmod, a, b), usual);
}

Value trunc_remainder(Value a, Value b) {
  if (is_float(a.dtype())) return real_remainder(a, b);
  return a.dtype() == Dtype::I32 ? a - trunc_divide(a, b) * b : call(ScalarFunction::Fmod, a, b);
}

/// Whether a truncating division left a remainder whose sign is not the divisor's.
Value overshoots(Value remainder, Value divisor) { return not_equal(remainder, 0) & ((remainder < 0) ^ (divisor < 0)); }

Value remainder(Value a, Value b) {
  const Value rest = trunc_remainder(a, b);
  return select(overshoots(rest, b), rest + b, rest);
}

/// With a half dtype, eager rounds each step of a division unless the divisor is one value throughout.
Value round_step(const Elements& x, Value step) {
  if (!is_half(x.common()) || !x.args().is_tensor(1)) return step;
  const Tensor& divisor = x.args().tensor(1);
  for (int axis = 0; axis < divisor.rank(); ++axis) {
    if (divisor.sizes[axis] != 1 && (divisor.dtype != x.common() || divisor.strides[axis] != 0)) return x.rounded(step);
  }
  return step;
}

Value floor_divide(const Elements& x) {
  const Value a = x[0];
  const Value b = x[1];
  if (!is_float(a.dtype())) {
    const Value quotient = trunc_divide(a, b);
    return select(overshoots(a - quotient * b, b), quotient - 1, quotient);
  }
  // The remainder is exact, so the quotient of what is left is within rounding of the right integer.
  const Value rest = trunc_remainder(a, b);
  const Value almost = round_step(x, round_step(x, a - rest) / b);
  const Value quotient = select(overshoots(rest, b), round_step(x, almost - 1), almost);
  const Value floor = round(quotient, Rounding::Down);
  const Value nearest = select(round_step(x, quotient - floor) > 0.5, floor + 1, floor);
  return select(equal(b, 0), a / b, select(equal(quotient, 0), sign_bit(a / b), nearest));
}

Value divide_with_mode(const Elements& x) {
  if (!x.args().has(2)) return x[0] / x[1];
  if (x.args().word(2) == "floor") return floor_divide(x);
  return is_float(x.common()) ? round(round_step(x, x[0] / x[1]), Rounding::TowardZero) : trunc_divide(x[0], x[1]);
}

void check_mode(const Operands& args, Dtype common, Results& results) {
  require(args.word(2) == "floor" || args.word(2) == "trunc" || !args.has(2));
  check_divisor(args, common, results);
}

Value power(Value base, Value exponent) {
  return is_float(base.dtype()) ? ir::pow(base, exponent) : call(ScalarFunction::Pow, base, exponent);
}

Value power_by_number(const Elements& x) {
  // Eager has a formula of its own for each of these. Any other exponent stays an argument of the kernel.
  constexpr std::array kSpecial{0.0, 1.0, 2.0, 3.0, -2.0, 0.5, -0.5, -1.0};
  const Scalar number = x.args().scalar(1);
  const Value base = x[0];
  for (const double special : kSpecial) {
    if (!number.equals(special)) continue;
    if (special == 0 || special == 1) return special == 0 ? constant_like(base, 1) : base;
    if (x.common() == Dtype::F16 && special != 2) break;
    if (special == 2) return base * base;
    if (special == 3) return x.rounded(base * base) * base;
    if (special == -2) return 1 / x.rounded(base * base);
    return special == -1 ? 1 / base : (special > 0 ? sqrt(base) : 1 / sqrt(base));
  }
  return power(base, x[1]);
}

void check_exponent(const Operands& args, Dtype common, Results& /*results*/) {
  require(is_float(common) || args.scalar(1).hint() >= 0, "an integer has a negative exponent");
  require_fits(args.scalar(1), common);
}

/// A NaN among the operands wins, and the upper bound beats the lower.
Value clamp_between(const Elements& x, int low, int high) {
  Value value = x[0];
  if (low > 0 && x.args().has(low)) value = maximum(x[low], value);
  if (high > 0 && x.args().has(high)) value = minimum(x[high], value);
  return value;
}

template <int kOperands>
void check_bounds(const Operands& args, Dtype common, Results& /*results*/) {
  require(args.has(1) || (kOperands == 3 && args.has(2)), "it has no bound");
  require_numbers_fit(args, 1, kOperands, common);
}

Value lerp(Value start, Value end, Value weight) {
  const Value is_near_start = abs(weight) < 0.5;
  return fma(select(is_near_start, weight, weight - 1), end - start, select(is_near_start, start, end));
}

void check_lerp(const Operands& args, Dtype common, Results& /*results*/) {
  const Dtype dtype = args.tensor(0).dtype;
  require(args.tensor(1).dtype == dtype, "the dtypes differ");
  require(args.is_tensor(2) ? args.tensor(2).rank() == 0 || args.tensor(2).dtype == dtype : dtype == common,
          "the dtypes differ");
  require_numbers_fit(args, 2, 3, common);
}

void check_factor(const Operands& args, Dtype common, Results& /*results*/) { require_fits(args.scalar(3), common); }

void check_quotient(const Operands& args, Dtype common, Results& results) {
  require(is_float(args.tensor(1).dtype) || is_float(args.tensor(2).dtype), "it divides integers");
  check_factor(args, common, results);
}

Value replace_nonfinite(const Elements& x) {
  if (!is_float(x.common())) return x[0];
  const double greatest = greatest_finite(x.common());
  const auto replacement = [&](int i, double otherwise) {
    return x.args().has(i) ? x[i] : constant_like(x[0], otherwise);
  };
  const Value if_infinite = select(x[0] > 0, replacement(2, greatest), replacement(3, -greatest));
  return select(is_nan(x[0]), replacement(1, 0), select(abs(x[0]) > greatest, if_infinite, x[0]));
}

/// Wrapping the negation changes nothing, and lets narrow integers stay narrow.
Value magnitude(const Elements& x) {
  if (is_float(x.common())) return abs(x[0]);
  return x.common() == Dtype::U8 ? x[0] : greater(x.rounded(-x[0]), x[0]);
}

template <Rounding kRounding>
Value round_to(Value x) {
  return round(x, kRounding);
}

Value round_to_decimals(const Elements& x) {
  const double decimals = x.args().scalar(1).fixed();
  const double scale = std::pow(10, std::abs(decimals));
  return decimals < 0 ? round(x[0] / scale, Rounding::Nearest) * scale : round(x[0] * scale, Rounding::Nearest) / scale;
}

void check_one_dtype(const Operands& args, Dtype /*common*/, Results& /*results*/) {
  require(args.tensor(0).dtype == args.tensor(1).dtype, "the dtypes differ");
}

void add_sums_and_products(Table& table) {
  const Pointwise sum{.operands = 2, .check = check_alpha};
  const Pointwise difference{.operands = 2, .accepts = Accepts::Numbers, .check = check_subtraction};
  add_pointwise(table, {"add.Tensor", "add.Scalar"}, sum,
                [](const Elements& x) { return add_scaled(x, x[0], x[1], false); });
  add_pointwise(table, {"sub.Tensor", "sub.Scalar"}, difference,
                [](const Elements& x) { return add_scaled(x, x[0], x[1], true); });
  add_pointwise(table, {"rsub.Scalar"}, difference, [](const Elements& x) { return add_scaled(x, x[1], x[0], true); });
  add_pointwise(table, {"mul.Tensor", "mul.Scalar"}, {.operands = 2, .keeps_scalar_precision = true},
                [](Value a, Value b) { return a * b; });
  // Eager swaps the operands of this one form, and so rounds the number to a half dtype.
  add_in_place(table, {"mul_.Scalar"}, {.operands = 2}, [](const Elements& x) { return x[0] * x[1]; });
  add_pointwise(table, {"addcmul"}, {.operands = 3, .accepts = Accepts::Numbers, .check = check_factor},
                [](Value a, Value b, Value c, Value factor) { return fma(factor * b, c, a); });
  add_pointwise(table, {"addcdiv"}, {.operands = 3, .accepts = Accepts::Floats, .check = check_quotient},
                [](Value a, Value b, Value c, Value factor) { return a + factor * b / c; });
  add_pointwise(table, {"lerp.Tensor"}, {.operands = 3, .accepts = Accepts::Floats, .check = check_lerp}, lerp);
  add_pointwise(table, {"lerp.Scalar"}, {.operands = 2, .accepts = Accepts::Floats, .check = check_lerp}, lerp);
  table.see_through({"rsub.Tensor"});
}

void add_divisions(Table& table) {
  const Pointwise rounding{
      .operands = 2, .accepts = Accepts::Numbers, .keeps_scalar_precision = true, .check = check_divisor};
  const Pointwise rest{.operands = 2, .accepts = Accepts::Numbers, .check = check_divisor};
  add_pointwise(table, {"div.Tensor", "div.Scalar"},
                {.operands = 2, .yields = Yields::Float, .keeps_scalar_precision = true},
                [](Value a, Value b) { return a / b; });
  add_pointwise(table, {"div.Tensor_mode", "div.Scalar_mode"},
                {.operands = 2,
                 .accepts = Accepts::Numbers,
                 .yields = Yields::Quotient,
                 .keeps_scalar_precision = true,
                 .check = check_mode},
                divide_with_mode);
  add_pointwise(table, {"floor_divide", "floor_divide.Scalar"}, rounding, floor_divide);
  add_pointwise(table, {"remainder.Tensor", "remainder.Scalar", "remainder.Scalar_Tensor"}, rest, remainder);
  add_pointwise(table, {"fmod.Tensor", "fmod.Scalar"}, rest, trunc_remainder);
  add_pointwise(table, {"reciprocal"}, {.yields = Yields::Float}, [](Value x) { return 1 / x; });
}

void add_powers(Table& table) {
  add_pointwise(table, {"pow.Tensor_Scalar"},
                {.operands = 2, .accepts = Accepts::Numbers, .follows = Follows::Tensors, .check = check_exponent},
                power_by_number);
  add_pointwise(table, {"pow.Tensor_Tensor"}, {.operands = 2, .accepts = Accepts::Numbers}, power);
  add_pointwise(table, {"pow.Scalar"}, {.operands = 2, .accepts = Accepts::Numbers, .follows = Follows::Nothing},
                power);
  add_pointwise(table, {"sqrt"}, {.yields = Yields::Float}, ir::sqrt);
  add_pointwise(table, {"rsqrt"}, {.yields = Yields::Float}, [](Value x) { return 1 / sqrt(x); });
}

void add_signs_and_bounds(Table& table) {
  const Pointwise number{.accepts = Accepts::Numbers};
  add_pointwise(table, {"neg"}, number, [](Value x) { return -x; });
  add_pointwise(table, {"abs"}, number, magnitude);
  add_pointwise(table, {"signbit"}, {.yields = Yields::Bool, .casts_to_target = false},
                [](Value x) { return is_float(x.dtype()) ? has_sign_bit(x) : x < 0; });
  add_pointwise(table, {"copysign.Tensor", "copysign.Scalar"}, {.operands = 2, .yields = Yields::Float},
                [](Value a, Value b) { return abs(a) | sign_bit(b); });
  add_pointwise(table, {"heaviside"}, {.operands = 2, .casts_to_target = false, .check = check_one_dtype},
                [](Value x, Value at_zero) { return select(equal(x, 0), at_zero, cast(x > 0, x.dtype())); });
  add_pointwise(table, {"sign", "sgn"}, {}, [](Value x) { return cast(x > 0, x.dtype()) - cast(x < 0, x.dtype()); });
  add_pointwise(table, {"floor"}, number, round_to<Rounding::Down>);
  add_pointwise(table, {"ceil"}, number, round_to<Rounding::Up>);
  add_pointwise(table, {"round"}, number, round_to<Rounding::Nearest>);
  add_pointwise(table, {"trunc"}, number, round_to<Rounding::TowardZero>);
  add_pointwise(table, {"frac"}, {.accepts = Accepts::Floats},
                [](Value x) { return x - round(x, Rounding::TowardZero); });
  add_pointwise(table, {"nan_to_num"}, {.follows = Follows::Self}, replace_nonfinite);
  add_pointwise(table, {"maximum"}, {.operands = 2}, ir::maximum);
  add_pointwise(table, {"minimum"}, {.operands = 2}, ir::minimum);
  add_pointwise(table, {"fmax"}, {.operands = 2}, [](Value a, Value b) { return select(is_nan(b), a, greater(a, b)); });
  add_pointwise(table, {"fmin"}, {.operands = 2}, [](Value a, Value b) { return select(is_nan(b), a, lesser(a, b)); });
  add_pointwise(table, {"round.decimals"}, {.accepts = Accepts::Floats}, round_to_decimals);
}

void add_clamps(Table& table) {
  const auto both = [](const Elements& x) { return clamp_between(x, 1, 2); };
  const auto lower = [](const Elements& x) { return clamp_between(x, 1, 0); };
  const auto upper = [](const Elements& x) { return clamp_between(x, 0, 1); };
  Pointwise by_numbers{.operands = 3,
                       .accepts = Accepts::Numbers,
                       .casts_to_target = false,
                       .follows = Follows::Tensors,
                       .check = check_bounds<3>};
  add_pointwise(table, {"clamp"}, by_numbers, both);
  by_numbers.operands = 2;
  by_numbers.check = check_bounds<2>;
  add_pointwise(table, {"clamp_min"}, by_numbers, lower);
  add_pointwise(table, {"clamp_max"}, by_numbers, upper);
  add_pointwise(table, {"clamp.Tensor"}, {.operands = 3, .accepts = Accepts::Numbers, .check = check_bounds<3>}, both);
  add_pointwise(table, {"clamp_min.Tensor"}, {.operands = 2}, lower);
  add_pointwise(table, {"clamp_max.Tensor"}, {.operands = 2}, upper);
}

}  // namespace

void add_arithmetic(Table& table) {
  add_sums_and_products(table);
  add_divisions(table);
  add_powers(table);
  add_signs_and_bounds(table);
  add_clamps(table);
}

}  // namespace wick::ops
