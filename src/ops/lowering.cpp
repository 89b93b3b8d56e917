#include "ops/lowering.h"

#include "ops/strides.h"

namespace wick::ops {
namespace {

Size address_of(const Layout& layout, const Index& index) {
  Size address = layout.offset;
  const int lead = index.size() - layout.rank();
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.sizes[axis] != 1) address += index[lead + axis] * layout.strides[axis];
  }
  return address;
}

}  // namespace

Lowering::Lowering(ir::Program& program, const Graph& graph, const std::vector<Tensor>& tensors)
    : program_(program), graph_(graph), tensors_(tensors) {
  for (int32_t input = 0; input < std::ssize(graph.inputs); ++input) {
    program.buffers.push_back({.kind = ir::Buffer::Kind::Input,
                               .source = input,
                               .alias_set = graph.writes.empty() ? 0 : static_cast<int32_t>(graph.alias_sets[input]),
                               .is_frozen = graph.tensors[graph.inputs[input]].is_frozen});
  }
  for (const Graph::Node& node : graph.nodes) last_calls_[node.op] = &node;
}

void Lowering::lower(const Graph::Node& node, const Operands& operands, std::span<const Precondition> unchecked) {
  node_ = &node;
  operands_ = &operands;
  if (node.op->effect == Effect::Create) {
    for (int which = 0; which < node.result_count; ++which) buffers_.push_back(allocate(result(which)).buffer);
    bool follows = false;
    for_each_operand(graph_, node, [&](TensorId id) {
      const Tensor& operand = tensors_[id];
      follows |= node.op->callee == nullptr && !operand.is_input_data && follows_lead_[operand.home] &&
                 operand.rank() == result().rank();
    });
    follows_lead_.resize(buffers_.size(), follows);
  }
  for (const Precondition& condition : unchecked) check(condition);
  if (node.op->callee != nullptr) return node.op->lower(operands, *this);
  bool has_elements = false;
  for (int which = 0; which < std::max(node.result_count, 1) && node.op->lower; ++which)
    has_elements |= !result(which).is_empty();
  if (!has_elements) return;
  node.op->lower(operands, *this);
  widenings_.note(*node.op, operands, *this);
}

void Lowering::finish() {
  for (int32_t output = 0; output < std::ssize(graph_.outputs); ++output) {
    ir::Buffer& buffer = program_.buffers[buffers_[graph_.outputs[output]]];
    buffer.kind = ir::Buffer::Kind::Output;
    buffer.source = output;
  }
}

ir::Origin Lowering::origin() const {
  return {node_->op->short_name(), static_cast<int32_t>(node_ - graph_.nodes.data())};
}

ir::Product Lowering::stage_of(ir::ProductOf<View> product) const {
  product.form.right.coding = ir::plain_coding(product.scales.value_or(product.right).layout.dtype).value();
  return {product, origin()};
}

TensorId Lowering::result_id(int which) const {
  return node_->op->effect == Effect::Write ? operands_->id(node_->op->target) : node_->first_result + which;
}

View Lowering::view_with_id(TensorId id) const {
  const Tensor& tensor = tensors_[id];
  return {tensor.is_input_data ? tensor.home : buffers_[tensor.home], static_cast<const Layout&>(tensor)};
}

Value Lowering::load(const View& view, const Index& index, Value offset) {
  return {dag(), ir::Node{.op = ir::Op::Load,
                          .dtype = view.layout.dtype,
                          .operands = {offset.id(), ir::kNoNode, ir::kNoNode},
                          .immediate = view.buffer,
                          .index = address_of(view.layout, index)}};
}

Value Lowering::element(int argument, const Index& index) {
  if (operands_->is_tensor(argument)) return load(view(argument), index);
  const Scalar scalar = operands_->scalar(argument);
  const Value bits = position(scalar.bits);
  return scalar.dtype == Dtype::F64 ? bitcast(bits, Dtype::F64) : cast(bits, scalar.dtype);
}

Index Lowering::new_index(const Sizes& sizes, Size& domain) {
  Index index;
  for (const Size size : sizes) {
    index.push_back(size == 1 ? 0 : program_.context.variable(next_variable_++, size));
    domain += index.back();
  }
  return index;
}

Value Lowering::reduce(ir::Op reduction, const Sizes& sizes, Body body) {
  Size domain;
  const Index index = new_index(sizes, domain);
  return ir::reduce(reduction, body(index), domain);
}

ir::NodeId Lowering::store(const View& target, Value value, const Index& index, Size domain, Value offset) {
  return dag().add({.op = ir::Op::Store,
                    .dtype = target.layout.dtype,
                    .operands = {cast(value, target.layout.dtype).id(), offset.id(), ir::kNoNode},
                    .immediate = target.buffer,
                    .index = address_of(target.layout, index),
                    .domain = domain});
}

void Lowering::fill(const View& target, Body body) {
  if (target.layout.is_empty()) return;
  next_variable_ = 0;
  Size domain;
  const Index index = new_index(target.layout.sizes, domain);
  program_.stages.emplace_back(ir::Define{target, store(target, body(index), index, domain), origin()});
}

void Lowering::update(const View& target, Body body, std::optional<Body> offset) {
  if (target.layout.is_empty()) return;
  widenings_.forget();
  next_variable_ = 0;
  Size domain;
  const Index index = new_index(target.layout.sizes, domain);
  const ir::NodeId node = store(target, body(index), index, domain, offset ? (*offset)(index) : Value());
  program_.stages.emplace_back(ir::Update{node, origin()});
}

void Lowering::define(int which, Body body) {
  const Tensor& tensor = tensors_[result_id(which)];
  View target = view_with_id(result_id(which));
  if (node_->op->effect != Effect::Write) {
    fill(target, body);
    return;
  }
  const Size bytes = program_.buffers[target.buffer].bytes;
  if (tensor.is_input_data || !tensor.offset.is(0) || !same(tensor.numel() * bytes_of(tensor.dtype), bytes) ||
      !is_dense(tensor)) {
    update(target, body);
    return;
  }
  // Overwriting a whole storage is the same as giving it a new buffer, which leaves fusion free.
  target.buffer = program_.add_buffer({.bytes = bytes});
  fill(target, body);
  buffers_[tensor.home] = target.buffer;
}

View Lowering::temporary(const Sizes& sizes, Body body) {
  require(std::ranges::none_of(sizes, [](Size size) { return size == 0; }), "a temporary is empty");
  next_variable_ = 0;
  Size domain;
  const Index index = new_index(sizes, domain);
  const Value value = body(index);
  const View target = allocate(dense(value.dtype(), sizes));
  program_.stages.emplace_back(ir::Define{target, store(target, value, index, domain), origin()});
  return target;
}

View Lowering::stored(const Sizes& sizes, Body body) {
  View view = temporary(sizes, body);
  pin(view);
  return view;
}

void Lowering::attend(const ir::ProductOf<View>& scores, const ir::ProductOf<View>& mix, bool is_causal) {
  ir::Stage& last = program_.stages.back();
  last = ir::Attention{stage_of(scores), std::get<ir::Define>(last), stage_of(mix), is_causal};
}

void Lowering::lead_layout(const View& view) {
  program_.buffers[view.buffer].leads_layout = true;
  follows_lead_[tensors_[result_id(0)].home] = true;
}

bool Lowering::follows_lead(int argument) const {
  const Tensor& tensor = operands_->tensor(argument);
  return !tensor.is_input_data && follows_lead_[tensor.home];
}

ir::Recurrence::Round Lowering::round(const ir::ProductOf<View>& product, std::span<const View> targets,
                                      absl::FunctionRef<std::vector<Value>(const Index&)> body) {
  next_variable_ = 0;
  Size domain;
  const Index index = new_index(targets[0].layout.sizes, domain);
  ir::Recurrence::Round made{stage_of(product), {}};
  for (const Value value : body(index)) made.stores.push_back(store(targets[made.stores.size()], value, index, domain));
  return made;
}

void Lowering::call(ir::Invocation call) {
  call.callee = node_->op->callee;
  for (int which = 0; which < node_->result_count; ++which) call.results.push_back(unwritten_result(which));
  invoke(std::move(call));
}

void Lowering::invoke(ir::Invocation call) {
  if (call.kind == ir::Invocation::Kind::Update) widenings_.forget();
  call.origin = origin();
  program_.stages.emplace_back(std::move(call));
}

View Lowering::plain(int argument, Dtype dtype) {
  View source = view(argument);
  if (source.layout.dtype == dtype && is_contiguous(source.layout)) return source;
  return stored(source.layout.sizes, [&](const Index& index) { return cast(load(source, index), dtype); });
}

void Lowering::stop_if_any(const Sizes& sizes, Body condition) {
  const View flag = temporary({}, [&](const Index&) {
    return reduce(ir::Op::Greatest, sizes, [&](const Index& index) { return cast(condition(index), Dtype::I32); });
  });
  program_.stages.emplace_back(ir::Check{flag.buffer});
}

void Lowering::check(const Precondition& condition) {
  const View source = view_with_id(condition.tensor);
  if (source.layout.is_empty()) return;
  stop_if_any(source.layout.sizes, [&](const Index& index) {
    const Value x = cast(load(source, index), condition.nonzero_as.value_or(Dtype::I64));
    if (condition.nonzero_as) return equal(widen(x), 0);
    const Value misses = (x < position(condition.low)) | (x >= position(condition.high));
    if (condition.exempt) return misses & not_equal(x, position(*condition.exempt));
    if (condition.order == Precondition::Order::Any) return misses;
    const auto at = [&](Size place) { return cast(load(source, {place}), Dtype::I64); };
    const Value is_astray = misses | (x < at(max(index[0] - 1, 0))) | not_equal(at(0), position(condition.low));
    if (condition.order == Precondition::Order::FromLow) return is_astray;
    return is_astray | not_equal(at(source.layout.sizes[0] - 1), position(condition.high - 1));
  });
}

}  // namespace wick::ops
