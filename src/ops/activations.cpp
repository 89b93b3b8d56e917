#include "ir/math.h"
#include "ops/pointwise.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

template <int kCount>
void check_parameters(const Operands& args, Dtype common, Results& /*results*/) {
  require_numbers_fit(args, 1, 1 + kCount, common);
}

void check_hardtanh(const Operands& args, Dtype common, Results& /*results*/) {
  require(args.scalar(1).hint() <= args.scalar(2).hint());
  require_numbers_fit(args, 1, 3, common);
}

void check_approximation(const Operands& args, Dtype /*common*/, Results& /*results*/) {
  require(args.word(1) == "none" || args.word(1) == "tanh");
}

void check_prelu(const Operands& args, Dtype common, Results& /*results*/) {
  require(args.tensor(0).dtype == common && args.tensor(1).dtype == common, "the dtypes differ");
}

void check_shrinkage(const Operands& args, Dtype common, Results& /*results*/) {
  require(args.scalar(1).hint() >= 0 && std::isfinite(args.scalar(1).hint()));
  require_numbers_fit(args, 1, 2, common);
}

Value softshrink(Value x, Value width) { return select(x > width, x - width, select(x < -width, x + width, x * 0)); }

Value hard_gate(Value x) { return lesser(6, greater(0, x + 3)); }

Value elu(Value x, Value alpha, Value scale, Value input_scale) {
  return select(x < 0, ir::expm1(x * input_scale) * (alpha * scale), x * scale);
}

Value softplus(Value x, Value beta, Value threshold) {
  return select(x * beta > threshold, x, ir::log1p(ir::exp(x * beta)) / beta);
}

std::array<Layout, 2> glu_halves(const Operands& args) {
  const Tensor& self = args.tensor(0);
  const int axis = args.axis(1, self.rank());
  require(is_float(self.dtype) && self.rank() > 0 && self.sizes[axis] % 2 == 0);
  const Size half = self.sizes[axis] / 2;
  return {narrowed(self, axis, 0, half), narrowed(self, axis, half, half)};
}

void glu_shape(const Operands& args, Results& results) {
  const std::array<Layout, 2> halves = glu_halves(args);
  follow_operands(results.add(dense(halves[0].dtype, halves[0].sizes)), std::array{halves.data(), &halves[1]});
}

void lower_glu(const Operands& args, Lowering& l) {
  l.define([&](const Index& index) {
    const auto half = [&](int which) { return widen(l.load({l.view(0).buffer, glu_halves(args)[which]}, index)); };
    return half(0) * ir::sigmoid(half(1));
  });
}

void add_log_sigmoid(Table& table) {
  const auto shape = [](const Operands& args, Results& results) {
    require(is_float(args.tensor(0).dtype), "its dtype is not supported");
    results.add(results.add(dense(args.tensor(0).dtype, args.tensor(0).sizes)));
  };
  table.add("log_sigmoid_forward", shape, [](const Operands&, Lowering& l) {
    const auto small = [&](const Index& index) { return ir::exp_of_nonpositive(-abs(widen(l.element(0, index)))); };
    l.define(0, [&](const Index& index) { return lesser(0, widen(l.element(0, index))) - ir::log1p(small(index)); });
    l.define(1, small);
  });
}

}  // namespace

void add_activations(Table& table) {
  const Pointwise floats{.accepts = Accepts::Floats};
  add_pointwise(table, {"relu"}, {.accepts = Accepts::Numbers}, [](Value x) { return greater(0, x); });
  add_pointwise(table, {"silu"}, floats, [](Value x) { return x * ir::sigmoid(x); });
  add_pointwise(table, {"mish"}, floats, [](Value x) { return x * ir::tanh(ir::log1p(ir::exp(x))); });
  add_pointwise(table, {"hardsigmoid"}, floats, [](Value x) { return hard_gate(x) / 6; });
  add_pointwise(table, {"hardswish"}, floats, [](Value x) { return x * hard_gate(x) / 6; });
  add_pointwise(table, {"gelu"}, {.accepts = Accepts::Floats, .check = check_approximation},
                [](const Elements& x) { return x.args().word(1) == "tanh" ? ir::gelu_tanh(x[0]) : ir::gelu(x[0]); });
  add_pointwise(table, {"hardtanh"}, {.accepts = Accepts::Numbers, .follows = Follows::Self, .check = check_hardtanh},
                [](Value x, Value low, Value high) { return lesser(high, greater(low, x)); });
  add_pointwise(table, {"leaky_relu"}, {.accepts = Accepts::Floats, .check = check_parameters<1>},
                [](Value x, Value slope) { return select(x > 0, x, x * slope); });
  add_pointwise(table, {"_prelu_kernel"},
                {.operands = 2,
                 .accepts = Accepts::Floats,
                 .casts_to_target = false,
                 .follows = Follows::Self,
                 .check = check_prelu},
                [](Value x, Value slope) { return select(x > 0, x, x * slope); });
  add_pointwise(table, {"elu"}, {.accepts = Accepts::Floats, .check = check_parameters<3>}, elu);
  add_pointwise(table, {"softplus"}, {.accepts = Accepts::Floats, .check = check_parameters<2>}, softplus);
  add_pointwise(table, {"threshold"}, {.accepts = Accepts::Numbers, .check = check_parameters<2>},
                [](Value x, Value threshold, Value value) { return select(x <= threshold, value, x); });
  add_pointwise(table, {"hardshrink"}, {.accepts = Accepts::Floats, .check = check_parameters<1>},
                [](const Elements& x) { return select(abs(x[0]) <= x.rounded(x[1]), 0, x[0]); });
  add_pointwise(table, {"softshrink"}, {.accepts = Accepts::Floats, .check = check_shrinkage}, softshrink);
  table.add("glu", glu_shape, lower_glu);
  add_log_sigmoid(table);
  table.see_through({"celu", "celu_"});
}

}  // namespace wick::ops
