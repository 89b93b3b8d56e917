#include "trace/recording.h"

#include <ATen/Context.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/GradMode.h>

#include <cstring>
#include <ranges>

#include "reference/plain_tensors.h"
#include "trace/data_checks.h"
#include "trace/eligibility.h"
#include "trace/reads.h"
#include "trace/view_tracking.h"
#include "trace/writes.h"

namespace wick::detail {
namespace {

using Kind = ops::Argument::Kind;

// Below this, an allocation fails only in a process that is lost anyway.
constexpr int64_t kLeastCheckedBytes = 1 << 20;

/// Returns its number of elements, and notes whether it is plain. On a tape no size is a symbol.
int64_t measure(ops::Tensor& tensor) {
  int64_t elements = 1;
  bool is_plain = true;
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    is_plain &= tensor.strides[axis].hint() == elements;
    elements = symbolic::checked_multiply(elements, tensor.sizes[axis].hint());
  }
  tensor.is_known_plain = is_plain && elements > 0;
  return elements;
}

/// Whether no two elements can share an address.
bool has_distinct_elements(const Layout& layout) {
  Axes order;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.sizes[axis] > 1) order.push_back(axis);
  }
  std::ranges::sort(order, {}, [&](int axis) { return layout.strides[axis].hint(); });
  Size reach = 0;
  for (const int axis : order) {
    if (layout.strides[axis] <= reach) return false;
    reach += layout.strides[axis] * (layout.sizes[axis] - 1);
  }
  return true;
}

/// TorchScript's lists may name their elements' type in ways that LibTorch's two queries do not recognise.
bool is_list_of_tensors(const c10::IValue& value) {
  if (value.isTensorList() || value.isOptionalTensorList()) return true;
  const auto is_tensor_or_none = [](const c10::IValue& item) { return item.isTensor() || item.isNone(); };
  return value.isList() && !value.toListRef().empty() && std::ranges::all_of(value.toListRef(), is_tensor_or_none);
}

/// Copy-on-write, and other calls that have deferred reads of the storage, must hear of a write first.
const at::Tensor* prepare_write(Session& session, const at::Tensor* target) {
  c10::StorageImpl* storage = target != nullptr ? storage_of(*target) : nullptr;
  if (storage != nullptr) Alarm::announce_write(*storage, session);
  return target;
}

}  // namespace

Recording::Recording(Session& session, const AtenOperator& op, const at::Tensor* target)
    : session_(session),
      tape_(session.tape),
      op_(op),
      target_(prepare_write(session, target)),
      lock_(session.mutex),
      reads_(op.lower != nullptr) {
  const FloatMode float_mode = current_float_mode();
  refusal_ = check_modes(float_mode);
  const bool changes_mode = reads_ && refusal_ == nullptr && float_mode != tape_.graph.float_mode;
  if (tape_.is_full() || (changes_mode && tape_.has_work())) session.flush();
  if (changes_mode) tape_.graph.float_mode = float_mode;
  mark_ = tape_.mark();
}

Recording::~Recording() {
  if (!is_committed_) tape_.roll_back(mark_);
}

bool Recording::default_dtype_is_f32() {
  assumes_f32_ = true;
  return c10::get_default_dtype_as_scalartype() == c10::kFloat;
}

bool Recording::onednn_is_on() { return at::Context::hasMKLDNN() && at::globalContext().userEnabledMkldnn(); }

void Recording::push(Kind kind, size_t index, size_t count) {
  if (count > UINT16_MAX) refuse("a list is too long");
  tape_.graph.arguments.push_back({kind, static_cast<uint16_t>(count), static_cast<int32_t>(index)});
}

void Recording::push_slot(Kind kind, int64_t bits) {
  push(kind, tape_.graph.argument_slots.size());
  tape_.graph.argument_slots.push_back(bits);
}

int32_t Recording::narrow_flag(int64_t value) {
  if (value != static_cast<int32_t>(value)) refuse("an axis is out of range");
  return static_cast<int32_t>(value);
}

void Recording::add(const at::Tensor& tensor) {
  if (first_ == nullptr) first_ = &tensor;
  tensor.defined() ? push(Kind::Tensor, resolve(tensor)) : push(Kind::None, 0);
}

void Recording::add(const c10::Scalar& scalar) {
  if (scalar.isSymbolic() || scalar.isComplex() || scalar.type() == c10::kUInt64) {
    refuse("a number has a type that is not supported");
  } else if (scalar.isBoolean()) {
    add(*static_cast<const int64_t*>(scalar.data_ptr()) != 0);
  } else {
    int64_t bits = 0;
    std::memcpy(&bits, scalar.data_ptr(), sizeof(bits));
    push_slot(scalar.isFloatingPoint() ? Kind::Real : Kind::Integer, bits);
  }
}

void Recording::add(int64_t integer) {
  is_flag() ? push(Kind::Flag, narrow_flag(integer)) : push_slot(Kind::Integer, integer);
}

void Recording::add(c10::IntArrayRef integers) {
  ops::Graph& graph = tape_.graph;
  if (is_flag()) {
    push(Kind::Flags, graph.lists.size(), integers.size());
    for (const int64_t integer : integers) graph.lists.push_back(narrow_flag(integer));
  } else {
    push(Kind::Integers, graph.argument_slots.size(), integers.size());
    for (const int64_t integer : integers) graph.argument_slots.push_back(integer);
  }
}

void Recording::add_tensors(c10::ArrayRef<c10::IValue> tensors) {
  push(Kind::Tensors, tape_.graph.lists.size(), tensors.size());
  for (const c10::IValue& item : tensors) {
    tape_.graph.lists.push_back(item.isTensor() && item.toTensor().defined() ? resolve(item.toTensor())
                                                                             : ops::kNoTensor);
  }
}

void Recording::add(const c10::IValue& value) {
  if (value.isTensor()) {
    add(value.toTensor());
  } else if (value.isNone()) {
    push(Kind::None, 0);
  } else if (value.isInt()) {
    add(value.toInt());
  } else if (value.isScalar()) {
    add(value.toScalar());
  } else if (value.isIntList()) {
    add(c10::IntArrayRef(value.toDimVector()));
  } else if (is_list_of_tensors(value)) {
    add_tensors(value.toListRef());
  } else if (value.isCustomClass()) {  // No other operator with a rule takes one.
    add_packed_linear(value);
  } else if (value.isDevice()) {
    value.toDevice().is_cpu() ? push(Kind::Cpu, 0) : refuse("the device is not the CPU");
  } else if (const auto* word =
                 value.isString() ? std::ranges::find(ops::kWords, value.toStringRef()) : ops::kWords.end();
             word != ops::kWords.end()) {
    push(Kind::Word, word - ops::kWords.begin());
  } else {
    refuse("an argument is not supported");
  }
}

void Recording::add_packed_linear(const c10::IValue& packed) {
  const std::shared_ptr<const UnpackedLinear> linear = session_.function().unpacked_linears().find(packed);
  if (linear->refusal != nullptr) return refuse(linear->refusal);
  std::vector<int32_t>& lists = tape_.graph.lists;
  push(Kind::Tensors, lists.size(), linear->constants.size() + 1);
  for (const at::Tensor& constant : linear->constants) lists.push_back(add_constant(constant));
  const at::Tensor bias = bias_of(packed);
  lists.push_back(bias.defined() ? resolve(bias) : ops::kNoTensor);
}

ops::TensorId Recording::add_constant(const at::Tensor& tensor) {
  if (!tape_.has_room_for_input()) refuse("it has too many operands");
  if (refusal_ != nullptr) return ops::kNoTensor;
  const c10::Storage& storage = tensor.unsafeGetTensorImpl()->unsafe_storage();
  const ops::Tensor layout = layout_of(*tensor.unsafeGetTensorImpl());
  ops::TensorId id = tape_.inputs.find(*storage.unsafeGetStorageImpl(), layout);
  if (id != ops::kNoTensor) return id;
  id = tape_.inputs.add(storage, layout, {.origin = {.is_weight = true}, .role = Role::Parameter});
  const int32_t number = tape_.graph.tensors[id].home;
  tape_.inputs.serials()[number] = session_.function().executor().frozen_weights().identify(
      {storage, 0, tape_.inputs[number].bytes, 0, false}, tape_.graph.float_mode);
  return id;
}

ops::TensorId Recording::resolve(const at::Tensor& tensor) {
  if (refusal_ == nullptr) refusal_ = check_operand(*tensor.unsafeGetTensorImpl());
  if (refusal_ != nullptr) return ops::kNoTensor;
  ops::TensorId id = find_on_tape(*tensor.unsafeGetTensorImpl());
  if (id == ops::kNoTensor) id = find_recent_input(*tensor.unsafeGetTensorImpl());
  if (id == ops::kNoTensor || !can_use(id, tensor)) id = add_input(tensor);
  if (id == ops::kNoTensor || !reads_) return id;
  const ops::Tensor& operand = tape_.graph.tensors[id];
  operand.is_input_data ? inputs_read_.push_back(id) : tape_.use_storage(operand.home);
  return id;
}

bool Recording::can_use(ops::TensorId id, const at::Tensor& tensor) {
  const ops::Tensor& operand = tape_.graph.tensors[id];
  return !operand.is_input_data || !reads_ || can_read_again(session_, operand, &tensor == target_);
}

ops::TensorId Recording::find_on_tape(c10::TensorImpl& tensor) {
  const PendingTensor* pending = PendingTensor::if_is_one(&tensor);
  if (pending == nullptr || pending->place.session != &session_ || pending->place.epoch != tape_.epoch())
    return ops::kNoTensor;
  // Its metadata may have been changed without the dispatcher.
  const ops::Tensor& recorded = tape_.graph.tensors[pending->place.id];
  if (!has_shape(tensor, recorded) || tensor.storage_offset() != recorded.offset.hint()) return ops::kNoTensor;
  c10::StorageImpl* storage = tensor.unsafe_storage().unsafeGetStorageImpl();
  const bool is_same = recorded.is_input_data ? tape_.inputs[recorded.home].storage == storage
                                              : tape_.is_pending(recorded.home, storage);
  return is_same ? pending->place.id : ops::kNoTensor;
}

// A tensor that is read again and again, such as a mask, need not be checked and looked up each time.
ops::TensorId Recording::find_recent_input(const c10::TensorImpl& tensor) {
  const int32_t number = tape_.inputs.recent_for(tensor);
  if (number >= tape_.inputs.size()) return ops::kNoTensor;
  const Input& input = tape_.inputs[number];
  const ops::TensorId id = tape_.graph.inputs[number];
  const ops::Tensor& known = tape_.graph.tensors[id];
  const bool is_same = input.storage == tensor.unsafe_storage().unsafeGetStorageImpl() && reads_ &&
                       !input.has_shrunk() && input.live_data() != nullptr && has_shape(tensor, known) &&
                       tensor.storage_offset() == known.offset.hint() &&
                       tensor.is_wrapped_number() == known.is_wrapped_number;
  return is_same ? id : ops::kNoTensor;
}

ops::TensorId Recording::add_input(const at::Tensor& tensor) {
  const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  c10::StorageImpl* storage = storage_of(tensor);
  if (PendingStorage::if_pending(storage) != nullptr && !tape_.inputs.is_rewritten(*storage)) {
    refusal_ = "an operand is pending elsewhere";
  } else {
    refusal_ = tape_.has_room_for_input() ? check_input(impl) : "it has too many operands";
  }
  if (refusal_ != nullptr) return ops::kNoTensor;
  ops::Tensor layout = layout_of(impl);
  measure(layout);
  const ops::TensorId known = tape_.inputs.find(*storage, layout);
  const ops::TensorId id =
      known != ops::kNoTensor && can_use(known, tensor)
          ? known
          : tape_.inputs.add(impl.unsafe_storage(), layout, session_.barrier.provenance_of(tensor));
  tape_.inputs.recent_for(impl) = tape_.graph.tensors[id].home;
  return id;
}

// Where eager's result depends on the order of its loop, or eager objects, eager runs the operator.
void Recording::check_write(const ops::Graph::Node& node) const {
  ops::require(c10::InferenceMode::is_enabled() || !target_->is_inference(),
               "it writes an inference tensor outside InferenceMode");
  const ops::Tensor& target = *written_by(tape_.graph, node);
  ops::require(has_distinct_elements(target), "elements of the tensor that it writes may overlap");
  const Extent written = tape_.extent_of(target);
  int own_reads = 0;
  for_each_operand(tape_.graph, node, [&](ops::TensorId id) {
    const ops::Tensor& operand = tape_.graph.tensors[id];
    if (operand.is_input_data != target.is_input_data || (!target.is_input_data && operand.home != target.home)) return;
    const Extent read = tape_.extent_of(operand);
    if (!read.overlaps(written) && &operand != &target) return;  // To eager, even an empty tensor overlaps itself.
    const bool is_same = read.begin == written.begin && operand.dtype == target.dtype &&
                         std::ranges::equal(operand.sizes, target.sizes) &&
                         std::ranges::equal(operand.strides, target.strides);
    ops::require(is_same && (op_.is_pointwise || ++own_reads == 1), "an operand overlaps the tensor that it writes");
  });
}

ops::Graph::Node Recording::infer() {
  ops::Graph& graph = tape_.graph;
  ops::Graph::Node node{&op_, static_cast<int32_t>(mark_.arguments), static_cast<ops::TensorId>(graph.tensors.size()),
                        0};
  ops::infer(op_, {graph, node.first_argument, graph.tensors.data(), nullptr, this}, graph.tensors, graph.storage_count,
             graph.preconditions);
  node.assumes_f32 = assumes_f32_;
  node.result_count = static_cast<int32_t>(graph.tensors.size()) - node.first_result;
  if (const ops::Tensor& view = graph.tensors.back(); op_.kinship == ops::Kinship::Reinterprets && view.is_input_data) {
    // Compiled code counts offsets from the input's first element.
    const ops::Tensor& input = graph.tensors[graph.inputs[view.home]];
    ops::require(input.offset.hint() * bytes_of(input.dtype) % bytes_of(view.dtype) == 0,
                 "the input starts in the middle of one of the new elements");
  }

  for (ops::Tensor& result : std::span(graph.tensors).subspan(node.first_result)) {
    result_elements_ = measure(result);
    const int64_t bytes = symbolic::checked_multiply(result_elements_, bytes_of(result.dtype));
    if (op_.effect == ops::Effect::Create)
      result_bytes_.push_back(result.is_known_plain ? bytes : result.end_byte().hint());
  }
  if (op_.effect == ops::Effect::Write) check_write(node);
  if (op_.kinship == ops::Kinship::SharesVersion) {  // Eager gives such a tensor a version counter after all.
    ops::require(!first_->is_inference() || c10::InferenceMode::is_enabled(),
                 "it detaches an inference tensor outside InferenceMode");
  }
  if (op_.effect == ops::Effect::ChangeView) {
    ops::require(can_change_view(*first_), "it changes the layout of a tensor that wick did not make");
  }
  return node;
}

const char* Recording::check_for_errors() const {
  if (op_.effect == ops::Effect::View || op_.effect == ops::Effect::ChangeView) return nullptr;
  const char* reason = !reads_ || !preconditions().empty() ? check_determinism(op_) : nullptr;
  if (reason == nullptr && !preconditions().empty() && !session_.rehearses)
    reason = check_preconditions(session_, preconditions());
  for (const int64_t bytes : result_bytes_) {
    if (reason == nullptr && bytes >= kLeastCheckedBytes) reason = check_allocation(bytes);
  }
  return reason;
}

void Recording::rehearse(const ops::Graph::Node& node) {
  for (const ops::Precondition& condition : preconditions()) {
    if (!tape_.graph.tensors[condition.tensor].is_empty() && !is_proved(session_, condition)) {
      tape_.graph.meets_preconditions = false;
    }
  }
  if (const ops::Tensor* written = written_by(tape_.graph, node); written != nullptr && written->is_input_data)
    session_.has_costly_write |= !add_write(session_, *written, preconditions());
}

void Recording::record(const ops::Graph::Node& node) {
  tape_.add_node(node, reads_);
  is_committed_ = true;
  if (session_.rehearses) return rehearse(node);
  if (session_.caution.advance(op_.number)) copy_sampled_inputs(session_);
  if (!reads_) return;
  if (op_.ignores_elements) inputs_read_.clear();
  if (const ops::Tensor* written = written_by(tape_.graph, node); written != nullptr && written->is_input_data)
    writes_now_ = !add_write(session_, *written, preconditions());
  for (const ops::TensorId id : inputs_read_ | std::views::reverse) {  // An index comes before its table.
    if (writes_now_ || tape_.inputs[tape_.graph.tensors[id].home].is_rewritten) {
      read_unprotected(tape_.inputs, tape_.graph, id);
    } else {
      must_run_now_ |= !protect_read(session_, id, preconditions());
    }
  }
  if (op_.weights >= 0 && session_.function().options().freeze_weights)
    note_unfrozen_weight(session_, tape_.graph.tensors[tape_.graph.arguments[node.first_argument + op_.weights].index]);
  ++session_.tally.operators;
  session_.tally.elements +=
      std::min<int64_t>(std::max(result_elements_, first_ != nullptr ? first_->numel() : 0), INT32_MAX);
}

const char* Recording::commit() {
  if (refusal_ != nullptr) return refusal_;
  try {
    const ops::Graph::Node node = infer();
    if (const char* reason = check_for_errors()) return reason;
    record(node);
  } catch (const ops::Decline& decline) {
    return decline.what();
  } catch (const std::length_error&) {
    return "a tensor has too many dimensions";
  } catch (const SizeOverflow&) {
    return "a size overflows";
  }
  return nullptr;
}

at::Tensor Recording::make_view(const ops::Tensor& layout, TapePlace place) const {
  if (op_.kinship == ops::Kinship::Reinterprets && (c10::InferenceMode::is_enabled() || first_->is_inference())) {
    return at::Tensor(
        c10::make_intrusive<PendingTensor>(first_->unsafeGetTensorImpl()->unsafe_storage(), layout, place));
  }
  at::Tensor view(c10::make_intrusive<PendingTensor>(*first_->unsafeGetTensorImpl(), layout, place));
  return first_->is_inference() ? view : relate_to_base(std::move(view), *first_, op_.kinship, op_.returns_list());
}

at::Tensor Recording::make_result(int which) {
  const TapePlace place{&session_, tape_.epoch(), tape_.graph.nodes.back().first_result + which};
  const ops::Tensor& layout = tape_.graph.tensors[place.id];
  if (op_.effect == ops::Effect::View) return make_view(layout, place);
  return at::Tensor(
      c10::make_intrusive<PendingTensor>(tape_.add_storage(session_, result_bytes_[which], reads_), layout, place));
}

void Recording::finish() {
  if (op_.effect == ops::Effect::ChangeView) {
    PendingTensor& tensor = *PendingTensor::if_is_one(first_->unsafeGetTensorImpl());
    tensor.place = {&session_, tape_.epoch(), tape_.graph.nodes.back().first_result};
    set_layout(tensor, tape_.graph.tensors[tensor.place.id]);
    count_write(*first_);
  }
  if (writes_now_ || must_run_now_) session_.flush();
  if (target_ != nullptr) count_write(*target_);
  if (!must_run_now_) return;
  session_.function().journal().record(
      {EventKind::Note, "a large tensor that host code can change unseen was read at once, which ends a graph",
       "That is a tensor from from_blob, or one whose mutable pointer was taken. Clone it once, or list it in "
       "Options::weights if it lasts."},
      find_call_site());
}

}  // namespace wick::detail
