// What an operator's lowering uses to add stages to a Program.
#pragma once

#include <absl/functional/function_ref.h>

#include "ir/program.h"
#include "ir/value.h"
#include "ops/table.h"
#include "ops/widenings.h"

namespace wick::ops {

using ir::Value;
using ir::View;

/// A position in a tensor.
using Index = Sizes;
/// Gives the element at a position.
using Body = absl::FunctionRef<Value(const Index&)>;

class Lowering {
 public:
  /// `tensors` are the graph's, with symbolic layouts.
  Lowering(ir::Program& program, const Graph& graph, const std::vector<Tensor>& tensors);

  /// Lowers one node of the graph.
  void lower(const Graph::Node& node, const Operands& operands, std::span<const Precondition> unchecked);
  /// Marks the buffers that hold the graph's outputs.
  void finish();

  [[nodiscard]] ir::Dag& dag() const { return program_.dag; }
  [[nodiscard]] const Target& target() const { return program_.target; }
  [[nodiscard]] View view(int argument) const { return view_with_id(operands_->id(argument)); }
  [[nodiscard]] View view_with_id(TensorId id) const;
  [[nodiscard]] const Layout& result(int which = 0) const { return tensors_[result_id(which)]; }

  /// The view broadcasts against the index. `offset`, if given, is a further i64 number of elements.
  Value load(const View& view, const Index& index, Value offset = {});
  /// A tensor argument's element, or a number, in its own dtype.
  Value element(int argument, const Index& index);
  Value scalar(int argument, Dtype dtype) { return cast(element(argument, {}), dtype); }
  Value position(Size size) { return ir::position(dag(), size); }
  Value holds(Size nonnegative) { return ir::is_nonnegative(dag(), nonnegative); }
  Value constant(Dtype dtype, ir::Operand literal) { return ir::constant(dag(), dtype, literal); }
  /// Reduces over all positions in `sizes`, none of which is zero.
  Value reduce(ir::Op reduction, const Sizes& sizes, Body body);

  /// Computes a result. The body's value is cast to the result's dtype.
  void define(Body body) { define(0, body); }
  void define(int which, Body body);
  /// Makes a whole buffer that is laid out as the result be the result.
  void adopt(const View& view) { buffers_[tensors_[result_id(0)].home] = view.buffer; }
  /// Computes a contiguous tensor that only this lowering sees. Fusion will usually keep it out of memory.
  View temporary(const Sizes& sizes, Body body);
  /// Overwrites part of a buffer, such as a slice of `unwritten_result()`. `offset` is as for load().
  void update(const View& target, Body body, std::optional<Body> offset = std::nullopt);
  [[nodiscard]] View unwritten_result(int which = 0) const { return view_with_id(result_id(which)); }
  /// As temporary(), for one whose layout is the point. It is always in memory.
  View stored(const Sizes& sizes, Body body);
  /// Keeps a temporary in memory, as it is laid out.
  void pin(const View& view) { program_.buffers[view.buffer].is_pinned = true; }
  /// Asks that what is computed from a temporary be laid out as it is.
  void lead_layout(const View& view);
  /// Whether an argument is computed from such a temporary, and so will most likely have its channels last.
  [[nodiscard]] bool follows_lead(int argument) const;
  /// Whether the graph calls this operator again.
  [[nodiscard]] bool is_called_later() const { return last_calls_.at(node_->op) != node_; }
  /// Memory for a product's target.
  View allocate(const Layout& layout) { return {program_.add_buffer({.bytes = layout.end_byte()}), layout}; }
  View widened(const View& view) { return widenings_.widened(*this, view); }
  [[nodiscard]] std::optional<NarrowSource> narrow_source(const View& view) const { return widenings_.source_of(view); }
  /// The left operand is f32. The right one's dtype gives its coding.
  void multiply(const ir::ProductOf<View>& product) { program_.stages.emplace_back(stage_of(product)); }
  /// The left operand of `mix` is the last temporary, which is computed from the scores.
  void attend(const ir::ProductOf<View>& scores, const ir::ProductOf<View>& mix, bool is_causal);
  /// The symbol that counts the steps of a recurrence.
  Size step() { return program_.context.symbol(ir::kStepSlot, 0); }
  /// One of its rounds. `body` gives a value for each of the targets, which have one shape.
  ir::Recurrence::Round round(const ir::ProductOf<View>& product, std::span<const View> targets,
                              absl::FunctionRef<std::vector<Value>(const Index&)> body);
  void recur(ir::Recurrence recurrence) { program_.stages.emplace_back(std::move(recurrence)); }
  /// Has the operator's callee fill all of its results.
  void call(ir::Invocation call);
  /// Runs a loop of src/native.
  void invoke(ir::Invocation call);
  /// An argument as a contiguous tensor of a dtype, which is a copy unless it is one already.
  View plain(int argument, Dtype dtype);
  /// Hands the graph to LibTorch if the condition holds at any position.
  void stop_if_any(const Sizes& sizes, Body condition);

 private:
  [[nodiscard]] ir::Origin origin() const;
  [[nodiscard]] ir::Product stage_of(ir::ProductOf<View> product) const;
  [[nodiscard]] TensorId result_id(int which) const;

  Index new_index(const Sizes& sizes, Size& domain);
  ir::NodeId store(const View& target, Value value, const Index& index, Size domain, Value offset = {});
  void fill(const View& target, Body body);
  void check(const Precondition& condition);

  ir::Program& program_;
  const Graph& graph_;
  const std::vector<Tensor>& tensors_;
  std::vector<ir::BufferId> buffers_;  // What each of the graph's storages holds now.
  std::vector<bool> follows_lead_;     // By storage.
  HashMap<const Operator*, const Graph::Node*> last_calls_;
  Widenings widenings_;
  const Graph::Node* node_ = nullptr;
  const Operands* operands_ = nullptr;
  int next_variable_ = 0;
};

}  // namespace wick::ops
