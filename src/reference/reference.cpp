#include "reference/reference.h"

#include <ATen/core/Tensor.h>
#include <c10/core/DefaultDtype.h>
#include <wick/error.h>

#include <cstring>

#include "ops/library_call.h"
#include "reference/aten_operator.h"
#include "reference/plain_tensors.h"
#include "reference/unpacked_linear.h"

namespace wick::detail {
namespace {

using Kind = ops::Argument::Kind;

/// The default dtype is the whole process's, so an operator that was called before it changed is told f32 outright.
void call_in_f32(const AtenOperator& op, torch::jit::Stack& stack) {
  const at::Tensor target = op.effect == ops::Effect::Write ? stack[op.target].toTensor() : at::Tensor();
  for (size_t i = 0; i < stack.size(); ++i) {
    const std::string& name = op.argument_names[i];
    if (name == "dtype") stack[i] = c10::kFloat;
    if (stack[i].isTensor() && stack[i].toTensor().defined() && name != "condition")
      stack[i] = stack[i].toTensor().to(c10::kFloat);
  }
  op.handle.callBoxed(stack);
  if (target.defined()) target.copy_(stack[0].toTensor());
}

class Interpreter {
 public:
  Interpreter(const ops::Graph& graph, const GraphMemory& memory, bool is_strict)
      : graph_(graph),
        memory_(memory),
        is_strict_(is_strict),
        storages_(graph.storage_count),
        last_use_(graph.storage_count) {}

  void run() {
    find_last_uses();
    for (size_t number = 0; number < graph_.nodes.size(); ++number) {
      const ops::Graph::Node& node = graph_.nodes[number];
      run(node);
      for_each_storage(node, [&](int32_t storage) {
        if (last_use_[storage] == number) release(storage);
      });
    }
  }

 private:
  template <class Visit>
  void for_each_storage(const ops::Graph::Node& node, const Visit& visit) const {
    const auto visit_tensor = [&](ops::TensorId id) {
      if (!graph_.tensors[id].is_input_data) visit(graph_.tensors[id].home);
    };
    for_each_operand(graph_, node, visit_tensor);
    for (int which = 0; which < node.result_count; ++which) visit_tensor(node.first_result + which);
  }

  void find_last_uses() {
    for (size_t number = 0; number < graph_.nodes.size(); ++number) {
      for_each_storage(graph_.nodes[number], [&](int32_t storage) { last_use_[storage] = number; });
    }
  }

  void release(int32_t storage) {
    const c10::Storage done = std::exchange(storages_[storage], {});
    const auto output = std::ranges::lower_bound(graph_.outputs, storage);
    if (!done || done.nbytes() == 0 || output == graph_.outputs.end() || *output != storage) return;
    std::memcpy(memory_.outputs[output - graph_.outputs.begin()], done.data(), done.nbytes());
  }

  [[nodiscard]] at::Tensor tensor(ops::TensorId id) const {
    const ops::Tensor& recorded = graph_.tensors[id];
    return recorded.is_input_data ? input_tensor(graph_, memory_, recorded)
                                  : tensor_on(storages_[recorded.home], recorded);
  }

  [[nodiscard]] c10::IValue tensor_list(std::span<const ops::TensorId> ids, const c10::Argument& declared) const {
    const bool is_packed = declared.type()->kind() == c10::TypeKind::ClassType;
    c10::impl::GenericList list(is_packed ? c10::AnyType::get() : declared.type()->containedType(0));
    for (const ops::TensorId id : ids) list.push_back(id == ops::kNoTensor ? c10::IValue() : c10::IValue(tensor(id)));
    return is_packed ? pack_linear(list) : c10::IValue(list);
  }

  [[nodiscard]] c10::IValue argument(const ops::Operands& args, int i, const c10::Argument& declared) const {
    switch (args[i].kind) {
      case Kind::Tensor: return tensor(args.id(i));
      case Kind::Tensors: return tensor_list(args.list(i), declared);
      case Kind::Integer: return args.size(i).hint();
      case Kind::Real: return args.scalar(i).hint();
      case Kind::Integers: return c10::IntArrayRef(graph_.argument_slots).slice(args[i].index, args[i].count).vec();
      case Kind::Flag: return args.flag(i);
      case Kind::Flags: return std::vector<int64_t>(args.list(i).begin(), args.list(i).end());
      case Kind::Boolean: return args.is_set(i);
      case Kind::Word: return std::string(args.word(i));
      case Kind::Cpu: return c10::Device(c10::kCPU);
      default: return declared.type()->kind() == c10::TypeKind::TensorType ? c10::IValue(at::Tensor()) : c10::IValue();
    }
  }

  void call(const ops::Graph::Node& node) {
    const ops::Operands args(graph_, node.first_argument, graph_.tensors.data());
    std::vector<Callee::Tensor> operands;
    std::vector<Callee::Tensor> results;
    const auto add = [&](std::vector<Callee::Tensor>& tensors, ops::TensorId id) {
      tensors.push_back({static_cast<char*>(tensor(id).data_ptr()), static_cast<const Layout&>(graph_.tensors[id])});
    };
    for (const ops::TensorId id : args.list(ops::call_argument::kTensors)) add(operands, id);
    for (ops::TensorId id = node.first_result; id < node.first_result + node.result_count; ++id) {
      storages_[graph_.tensors[id].home] = allocate(graph_.tensors[id].end_byte().hint());
      add(results, id);
    }
    const ops::Argument& numbers = args[ops::call_argument::kNumbers];
    node.op->callee->call({operands, std::span(graph_.argument_slots).subspan(numbers.index, numbers.count), results,
                           static_cast<int32_t>(&node - graph_.nodes.data()), memory_.calls});
  }

  void run(const ops::Graph::Node& node) {
    if (node.op->callee != nullptr) return call(node);
    const auto& op = static_cast<const AtenOperator&>(*node.op);
    const bool is_view = op.effect == ops::Effect::View || op.effect == ops::Effect::ChangeView;
    if (is_view && !is_strict_) return;  // Its layout was recorded.

    const ops::Operands args(graph_, node.first_argument, graph_.tensors.data());
    torch::jit::Stack stack;
    for (const c10::Argument& declared : op.handle.schema().arguments())
      stack.push_back(argument(args, static_cast<int>(stack.size()), declared));
    if (node.assumes_f32 && c10::get_default_dtype_as_scalartype() != c10::kFloat) {
      call_in_f32(op, stack);
    } else {
      op.handle.callBoxed(stack);
    }
    if (op.effect == ops::Effect::Write) return;

    std::vector<at::Tensor> results;
    for (c10::IValue& result : stack) {
      if (result.isTensorList()) results = result.toTensorVector();
      if (result.isTensor()) results.push_back(std::move(result).toTensor());
    }
    if (std::ssize(results) != node.result_count)
      throw VerifyError(c10::str("wick expected ", node.result_count, " results of ", op.name));
    for (int which = 0; which < node.result_count; ++which) {
      const ops::Tensor& expected = graph_.tensors[node.first_result + which];
      check_layout(op, results[which], expected);
      if (!is_view) keep(op, results[which], expected);
    }
  }

  static bool fits(const at::Tensor& result, const Layout& expected) {
    return has_shape(*result.unsafeGetTensorImpl(), expected) && result.storage_offset() == expected.offset.hint();
  }

  void check_layout(const AtenOperator& op, const at::Tensor& result, const Layout& expected) const {
    if (fits(result, expected)) return;
    const at::Tensor wanted = tensor_on(borrow(nullptr, 0), expected);
    if (!is_strict_ && result.sizes() == wanted.sizes() && result.dtype() == wanted.dtype()) return;
    const auto text = [](const at::Tensor& t) {
      return c10::str(t.dtype(), t.sizes(), " with strides ", t.strides(), " at offset ", t.storage_offset());
    };
    throw VerifyError(
        c10::str("wick expected ", op.name, " to give ", text(wanted), ", but LibTorch gave ", text(result)));
  }

  void keep(const AtenOperator& op, const at::Tensor& result, const ops::Tensor& expected) {
    const int64_t bytes = expected.end_byte().hint();
    c10::Storage& storage = storages_[expected.home];
    const bool is_own = result.use_count() == 1 && result.storage().unique() && result.storage().resizable();
    if (fits(result, expected) && is_own && std::cmp_equal(result.storage().nbytes(), bytes)) {
      storage = result.storage();
    } else {
      storage = allocate(bytes);
      if (op.lower) tensor_on(storage, expected).copy_(result);
    }
    if (is_strict_ && !op.lower && bytes > 0) std::memset(storage.mutable_data(), 0, bytes);
  }

  const ops::Graph& graph_;
  const GraphMemory& memory_;
  bool is_strict_;
  std::vector<c10::Storage> storages_;
  std::vector<size_t> last_use_;
};

}  // namespace

void run_reference(const ops::Graph& graph, const GraphMemory& memory, bool is_strict) {
  const PlainMode mode;
  Interpreter(graph, memory, is_strict).run();
}

}  // namespace wick::detail
