// Elementary functions, and the formulas that are made of them.
#include <cmath>
#include <numbers>

#include "ir/math.h"
#include "ops/pointwise.h"

namespace wick::ops {
namespace {

Value logit(const Elements& x) {
  Value share = x[0];
  if (x.args().has(1)) {
    const Value low = x.rounded(x[1]);
    const Value high = x.rounded(1 - low);
    share = select(x[1] < 0, share, select(share < low, low, select(share > high, high, share)));
  }
  return ir::log(share / (1 - share));
}

void check_logit(const Operands& args, Dtype common, Results& /*results*/) {
  require(!is_half(common), "eager's rounding of it depends on the layout");
  require(!args.has(1) || args.scalar(1).hint() <= 0.5);
}

Value sinc(Value x) { return select(equal(x, 0), 1, ir::sin(x * std::numbers::pi) / (x * std::numbers::pi)); }

Value hypot(Value a, Value b) {
  const Value longer = maximum(abs(a), abs(b));
  const Value ratio = lesser(abs(a), abs(b)) / longer;
  const Value is_infinite = equal(abs(a), ir::kInfinity) | equal(abs(b), ir::kInfinity);
  return select(is_infinite, ir::kInfinity, select(equal(longer, 0), 0, longer * sqrt(fma(ratio, ratio, 1))));
}

/// Equal infinities have no difference.
Value negative_gap(Value a, Value b) { return select(equal(a, b), 0, -abs(a - b)); }

template <Value (*kLogarithm)(Value)>
Value times_logarithm(Value x, Value y) {
  return select(is_nan(y), y, select(equal(x, 0), 0, x * kLogarithm(y)));
}

Value entropy(Value x) { return select(x < 0, -ir::kInfinity, select(equal(x, 0), 0, -x * ir::log(x))); }

void check_f32_arithmetic(const Operands& /*args*/, Dtype common, Results& /*results*/) {
  require(common != Dtype::F64, "it is not compiled in float64");
}

}  // namespace

void add_functions(Table& table) {
  const Pointwise real{.yields = Yields::Float};
  add_pointwise(table, {"exp"}, real, ir::exp);
  add_pointwise(table, {"exp2"}, real, ir::exp2);
  add_pointwise(table, {"expm1"}, real, ir::expm1);
  add_pointwise(table, {"log"}, real, ir::log);
  add_pointwise(table, {"log2"}, real, ir::log2);
  add_pointwise(table, {"log10"}, real, ir::log10);
  add_pointwise(table, {"log1p"}, real, ir::log1p);
  add_pointwise(table, {"sin"}, real, ir::sin);
  add_pointwise(table, {"cos"}, real, ir::cos);
  add_pointwise(table, {"tan"}, real, ir::tan);
  add_pointwise(table, {"asin"}, real, ir::asin);
  add_pointwise(table, {"acos"}, real, ir::acos);
  add_pointwise(table, {"atan"}, real, ir::atan);
  add_pointwise(table, {"sinh"}, real, ir::sinh);
  add_pointwise(table, {"cosh"}, real, ir::cosh);
  add_pointwise(table, {"tanh"}, real, ir::tanh);
  add_pointwise(table, {"asinh"}, real, ir::asinh);
  add_pointwise(table, {"acosh"}, real, ir::acosh);
  add_pointwise(table, {"atanh"}, real, ir::atanh);
  add_pointwise(table, {"erf"}, real, ir::erf);
  add_pointwise(table, {"erfc"}, real, ir::erfc);
  add_pointwise(table, {"sigmoid"}, real, ir::sigmoid);
  add_pointwise(table, {"sinc"}, real, sinc);
  add_pointwise(table, {"special_entr"}, real, entropy);
  add_pointwise(table, {"angle"}, real,
                [](Value x) { return select(x < 0, std::numbers::pi, select(is_nan(x), x, 0)); });
  add_pointwise(table, {"logit"}, {.yields = Yields::Float, .check = check_logit}, logit);
  add_pointwise(table, {"erfinv"}, {.yields = Yields::Float, .check = check_f32_arithmetic}, ir::erfinv);
  add_pointwise(table, {"lgamma"}, {.yields = Yields::Float, .check = check_f32_arithmetic}, ir::lgamma);

  const Pointwise real_pair{.operands = 2, .yields = Yields::Float};
  const Pointwise float_pair{.operands = 2, .accepts = Accepts::Floats};
  add_pointwise(table, {"atan2"}, real_pair, ir::atan2);
  add_pointwise(table, {"xlogy.Tensor", "xlogy.Scalar_Other", "xlogy.Scalar_Self"}, real_pair,
                times_logarithm<ir::log>);
  add_pointwise(table, {"special_xlog1py", "special_xlog1py.other_scalar", "special_xlog1py.self_scalar"}, real_pair,
                times_logarithm<ir::log1p>);
  add_pointwise(table, {"hypot"}, float_pair, hypot);
  add_pointwise(table, {"logaddexp"}, float_pair,
                [](Value a, Value b) { return greater(a, b) + ir::log1p(ir::exp(negative_gap(a, b))); });
  add_pointwise(table, {"logaddexp2"}, float_pair, [](Value a, Value b) {
    return greater(a, b) + ir::log1p(ir::exp2(negative_gap(a, b))) * std::numbers::log2e;
  });
  const Pointwise scaling{.yields = Yields::Float, .follows = Follows::Self};
  add_pointwise(table, {"deg2rad"}, scaling, [](Value x) { return x * (std::numbers::pi / 180); });
  add_pointwise(table, {"rad2deg"}, scaling, [](Value x) { return x * (180 / std::numbers::pi); });
}

}  // namespace wick::ops
