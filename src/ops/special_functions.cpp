// Functions that eager computes one element at a time. They fuse, and cost what they cost there.
#include "ops/pointwise.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

using Form = ScalarKernel::Form;

void check_no_half(const Operands& /*args*/, Dtype common, Results& /*results*/) {
  require(!is_half(common), "it is not compiled in float16 or bfloat16");
}

Value call_kernel(const ScalarKernel& kernel, Value a, Value b) {
  return ir::call(a.dtype() == Dtype::F32 ? kernel.f32 : kernel.f64, a, b);
}

void add_with_order(Table& table, const ScalarKernel& kernel) {
  const auto shape = [](const Operands& args, Results& results) {
    const Dtype dtype = args.to_float(args.tensor(1).dtype);
    require(args.size(0) >= 0 && args.size(0) < 1 << 24);
    check_no_half(args, dtype, results);
    results.add(pointwise_layout(args, dtype, std::array{std::pair(1, dtype)}));
  };
  table.add(kernel.name, shape, [kernel](const Operands&, Lowering& l) {
    const Dtype dtype = l.result().dtype;
    l.define(
        [&](const Index& index) { return call_kernel(kernel, cast(l.element(1, index), dtype), l.scalar(0, dtype)); });
  });
}

Pointwise rule_of(Form form) {
  switch (form) {
    case Form::Unary: return {.yields = Yields::Float, .check = check_no_half};
    case Form::Binary: return {.operands = 2, .yields = Yields::Float, .check = check_no_half};
    case Form::BinaryOfReals: return {.operands = 2, .accepts = Accepts::Floats};
    default: return {.yields = Yields::Float};
  }
}

}  // namespace

void add_special_functions(Table& table) {
  for (const ScalarKernel& kernel : table.traits.scalar_kernels) {
    if (kernel.form == Form::OfOrder) {
      add_with_order(table, kernel);
      continue;
    }
    const Pointwise rule = rule_of(kernel.form);
    add_pointwise(table, {kernel.name}, rule,
                  [kernel, last = rule.operands - 1](const Elements& x) { return call_kernel(kernel, x[0], x[last]); });
  }
}

}  // namespace wick::ops
