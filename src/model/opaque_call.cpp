#include "model/opaque_call.h"

#include <ATen/ops/empty.h>
#include <c10/core/CPUAllocator.h>

#include <ranges>

#include "model/leaves.h"
#include "ops/library_call.h"
#include "ops/strides.h"
#include "reference/plain_tensors.h"
#include "trace/recording.h"

namespace wick::detail {
namespace {

constexpr int32_t kFirstOpaqueNumber = 1 << 20;  // Above those of the operators with rules.

bool is_aten(const Instruction& instruction) { return instruction.name().starts_with("aten::"); }
bool is_defined_tensor(const c10::IValue& value) { return value.isTensor() && value.toTensor().defined(); }

at::Tensor borrowed_tensor(const Callee::Tensor& place) {
  return tensor_on(borrow(place.data, place.layout.end_byte().hint()), place.layout);
}

/// A custom operator may hold on to an operand, and the arena will be used again.
void move_out_of_arena(const c10::Storage& storage) {
  if (storage.use_count() == 1 || storage.nbytes() == 0) return;
  storage.set_data_ptr_noswap(c10::GetCPUAllocator()->clone(storage.data(), storage.nbytes()));
}

std::optional<Layout> evaluate_layout(const DeclaredTensor& declared, std::span<const int64_t> variables) {
  if (!is_dtype(static_cast<int64_t>(declared.dtype)) || declared.sizes.size() > kMaxRank) return std::nullopt;
  Layout layout;
  layout.dtype = static_cast<Dtype>(declared.dtype);
  for (size_t axis = 0; axis < declared.sizes.size(); ++axis) {
    const int64_t size = declared.sizes[axis]->integer(variables).value_or(-1);
    const int64_t stride = declared.strides[axis]->integer(variables).value_or(-1);
    if (size < 0 || stride < 0) return std::nullopt;
    layout.sizes.push_back(size);
    layout.strides.push_back(stride);
  }
  return layout;
}

}  // namespace

struct OpaqueCall::Flattened {
  c10::List<at::Tensor> tensors;
  std::vector<int64_t> numbers;
  std::string form;
};

OpaqueCall::Flattened OpaqueCall::flatten(const Stack& operands) {
  Flattened flat;
  for (const c10::IValue& operand : operands) {
    map_leaves(operand, [&](const c10::IValue& leaf) {
      char letter = '-';
      if (is_defined_tensor(leaf)) {
        flat.tensors.push_back(leaf.toTensor());
        letter = leaf.toTensor().unsafeGetTensorImpl()->is_wrapped_number() ? 'w' : 't';
      } else if (leaf.isDouble()) {
        flat.numbers.push_back(std::bit_cast<int64_t>(leaf.toDouble()));
        letter = 'r';
      } else if (leaf.isInt() || leaf.isBool()) {
        flat.numbers.push_back(leaf.isInt() ? leaf.toInt() : static_cast<int64_t>(leaf.toBool()));
        letter = leaf.isInt() ? 'i' : 'b';
      }
      flat.form += letter;
      return leaf;
    });
    flat.form += ',';
  }
  return flat;
}

bool OpaqueCall::can_hold(const Instruction& instruction) {
  if (!instruction.op || !instruction.declared || !instruction.discoveries.empty()) return false;
  const c10::OperatorHandle& op = *instruction.op;
  const std::vector<c10::Argument>& returns = op.schema().returns();
  if (op.hasTag(at::Tag::inplace_view) || op.hasTag(at::Tag::maybe_aliasing_or_mutating)) return false;
  if (!instruction.written.empty()) {
    return is_aten(instruction) && instruction.written.size() == 1 && instruction.written[0] == 0 &&
           returns.size() == 1 && returns[0].type()->kind() == c10::TypeKind::TensorType && op.schema().is_mutable();
  }
  const auto is_alias = [](const c10::Argument& result) { return result.alias_info() != nullptr; };
  return (is_aten(instruction) || !returns.empty()) && std::ranges::none_of(returns, is_alias);
}

OpaqueCall::OpaqueCall(const Instruction& instruction, int32_t position, const Stack& operands)
    : instruction_(instruction),
      rule_(ops::make_library_call(std::string(instruction.name()), *this), instruction.op.value()),
      is_in_place_(!instruction.written.empty()),
      is_repeatable_(is_aten(instruction) && !rule_.handle.hasTag(at::Tag::nondeterministic_seeded)),
      form_(flatten(operands).form) {
  rule_.number = kFirstOpaqueNumber + position;
  rule_.flags.set(ops::call_argument::kForms);
  const PlainMode plain;
  for (const c10::IValue& operand : operands) {
    template_.push_back(map_leaves(operand, [](const c10::IValue& leaf) -> c10::IValue {
      if (!is_defined_tensor(leaf)) return leaf;
      const at::Tensor mark = at::empty({});
      mark.unsafeGetTensorImpl()->set_wrapped_number(leaf.toTensor().unsafeGetTensorImpl()->is_wrapped_number());
      return mark;
    }));
  }
}

bool OpaqueCall::declare(const Stack& operands, std::span<const int64_t> variables, std::vector<int64_t>& forms,
                         std::vector<int64_t>& sizes) const {
  const auto add = [&](const std::optional<Layout>& layout) {
    if (!layout || !(layout->is_empty() || ops::is_dense(*layout))) return false;
    Axes order = last_axis_first(layout->rank());
    std::ranges::stable_sort(
        order, {}, [&](int axis) { return std::pair(layout->strides[axis].hint(), layout->sizes[axis].hint() > 1); });
    forms.insert(forms.end(), {static_cast<int64_t>(layout->dtype), layout->rank()});
    forms.insert(forms.end(), order.begin(), order.end());
    for (const Size size : layout->sizes) sizes.push_back(size.hint());
    return true;
  };
  if (is_in_place_) {  // It works on a copy, which would cost too much for a tensor that outlives the graph.
    const at::Tensor& self = operands[0].toTensor();
    return PendingStorage::if_pending(storage_of(self)) != nullptr && add(layout_of(*self.unsafeGetTensorImpl()));
  }
  return std::ranges::all_of(instruction_.declared.value() | std::views::join,
                             [&](const DeclaredTensor& tensor) { return add(evaluate_layout(tensor, variables)); });
}

bool OpaqueCall::record(Session& session, std::span<const int64_t> variables, Stack& stack) const {
  const Flattened flat = flatten(stack);
  std::vector<int64_t> forms;
  std::vector<int64_t> sizes;
  if (is_misdeclared_ || flat.form != form_ || !declare(stack, variables, forms, sizes)) return false;
  std::vector<at::Tensor> results;
  {
    Recording recording(session, rule_, nullptr);
    recording.add(c10::IValue(flat.tensors));
    for (const auto* numbers : {&flat.numbers, &std::as_const(forms), &std::as_const(sizes)})
      recording.add(c10::IntArrayRef(*numbers));
    if (recording.commit() != nullptr) return false;
    for (int which = 0; which < recording.result_count(); ++which) results.push_back(recording.make_result(which));
  }
  if (is_in_place_) {
    stack.resize(1);
    stack[0].toTensor().copy_(results[0]);
    return true;
  }
  stack.clear();
  c10::ArrayRef<at::Tensor> rest = results;
  for (const std::vector<DeclaredTensor>& declared : instruction_.declared.value()) {
    if (rule_.handle.schema().returns()[stack.size()].type()->kind() == c10::TypeKind::ListType) {
      stack.emplace_back(rest.slice(0, declared.size()));
    } else {
      stack.push_back(declared.empty() ? c10::IValue() : c10::IValue(rest[0]));
    }
    rest = rest.slice(declared.size());
  }
  return true;
}

Stack OpaqueCall::run(const Arguments& arguments) const {
  const Callee::Tensor* next_tensor = arguments.operands.data();
  const int64_t* next_number = arguments.numbers.data();
  c10::SmallVector<c10::Storage, 4> lent;
  const auto fill_in = [&](const c10::IValue& leaf) -> c10::IValue {
    if (leaf.isInt()) return *next_number++;
    if (leaf.isBool()) return *next_number++ != 0;
    if (leaf.isDouble()) return std::bit_cast<double>(*next_number++);
    if (!is_defined_tensor(leaf)) return leaf;
    const at::Tensor tensor = borrowed_tensor(*next_tensor++);
    if (leaf.toTensor().unsafeGetTensorImpl()->is_wrapped_number())
      tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
    if (!is_aten(instruction_)) lent.push_back(tensor.storage());
    return tensor;
  };
  Stack stack;
  stack.reserve(template_.size());
  for (const c10::IValue& operand : template_) stack.push_back(map_leaves(operand, fill_in));
  if (is_in_place_) stack[0] = borrowed_tensor(arguments.results[0]).copy_(stack[0].toTensor());
  call_in_modes(rule_.handle, instruction_.modes, stack);
  std::ranges::for_each(lent, move_out_of_arena);
  return stack;
}

void OpaqueCall::deliver(const Stack& results, std::span<const Callee::Tensor> places) const {
  const auto require = [&](bool is_as_declared) {
    if (is_as_declared) return;
    is_misdeclared_ = true;
    throw Misdeclared(instruction_, results);
  };
  for (size_t which = 0; which < results.size(); ++which) {
    const size_t count = is_in_place_ ? 1 : instruction_.declared.value()[which].size();
    if (count == 0) continue;
    const c10::ArrayRef<c10::IValue> items =
        results[which].isList() ? results[which].toListRef() : c10::ArrayRef(results[which]);
    require(items.size() == count);
    for (size_t item = 0; item < count; ++item) {
      const at::Tensor place = borrowed_tensor(places[item]);
      require(is_defined_tensor(items[item]));
      const at::Tensor& result = items[item].toTensor();
      require(result.options().type_equal(place.options()) && result.sizes() == place.sizes());
      if (result.const_data_ptr() != place.const_data_ptr()) place.copy_(result);
    }
    places = places.subspan(count);
  }
}

void OpaqueCall::call(const Arguments& arguments) const {
  const Stopwatch stopwatch(&nanoseconds);
  const PlainMode plain;
  if (is_repeatable_) return deliver(run(arguments), arguments.results);
  std::vector<CallLog::Entry>& entries = arguments.log->entries;
  auto entry = std::ranges::find(entries, arguments.node, &CallLog::Entry::node);
  if (entry == entries.end()) {
    entry = entries.insert(entries.end(), {arguments.node});
    try {
      entry->results = run(arguments);
      if (is_in_place_) entry->results[0] = entry->results[0].toTensor().clone();
    } catch (...) {
      entry->error = std::current_exception();
    }
  }
  if (entry->error) std::rethrow_exception(entry->error);
  deliver(entry->results, arguments.results);
}

}  // namespace wick::detail
