#include "ops/library_call.h"

#include "ops/lowering.h"

namespace wick::ops {
namespace {

void library_call_shape(const Operands& args, Results& results) {
  int next_size = 0;
  for (std::span<const int32_t> forms = args.list(call_argument::kForms); !forms.empty();
       forms = forms.subspan(2 + forms[1])) {
    Layout& result = results.add();
    result.dtype = static_cast<Dtype>(forms[0]);
    Axes order;
    for (const int32_t axis : forms.subspan(2, forms[1])) {
      order.push_back(axis);
      result.sizes.push_back(args.size(call_argument::kSizes, next_size++));
    }
    set_dense_strides(result, order, /*skips_empty_axes=*/true);
  }
}

void lower_library_call(const Operands& args, Lowering& l) {
  ir::Invocation call{};
  for (const TensorId id : args.list(call_argument::kTensors)) call.operands.push_back(l.view_with_id(id));
  for (int item = 0; item < args[call_argument::kNumbers].count; ++item)
    call.numbers.push_back(args.size(call_argument::kNumbers, item));
  l.call(std::move(call));
}

}  // namespace

Operator make_library_call(std::string name, const Callee& callee) {
  Operator op{std::move(name), library_call_shape, lower_library_call};
  op.callee = &callee;
  op.argument_names = {"tensors", "numbers", "forms", "sizes"};
  return op;
}

}  // namespace wick::ops
