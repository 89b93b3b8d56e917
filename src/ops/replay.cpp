#include "ops/replay.h"

#include <optional>

#include "ops/lowering.h"

namespace wick::ops {

void collect_slots(const Graph& graph, std::vector<int64_t>& slots) {
  for (const TensorId input : graph.inputs) {
    for (const Size size : graph.tensors[input].sizes) slots.push_back(size.hint());
    for (const Size stride : graph.tensors[input].strides) slots.push_back(stride.hint());
  }
  slots.insert(slots.end(), graph.alias_sets.begin(), graph.alias_sets.end());
  slots.insert(slots.end(), graph.argument_slots.begin(), graph.argument_slots.end());
}

void replay(const Graph& graph, std::span<const Size> slots, ir::Program* program) {
  std::vector<Tensor> tensors;
  tensors.reserve(graph.tensors.size() + 1);  // A write has a result for a moment.
  const Size* next_slot = slots.data();
  const auto add_inputs_before = [&](TensorId end) {
    while (std::ssize(tensors) < end) {
      Tensor& input = tensors.emplace_back(graph.tensors[tensors.size()]);
      input.offset = 0;
      input.is_known_plain = false;
      for (Size& size : input.sizes) size = *next_slot++;
      for (Size& stride : input.strides) stride = *next_slot++;
    }
  };

  std::optional<Lowering> lowering;
  if (program != nullptr) lowering.emplace(*program, graph, tensors);
  int32_t storage_count = 0;
  std::vector<Precondition> preconditions;
  for (const Graph::Node& node : graph.nodes) {
    add_inputs_before(node.first_result);
    const Operands operands(graph, node.first_argument, tensors.data(), slots.last(graph.argument_slots.size()).data());
    preconditions.clear();
    infer(*node.op, operands, tensors, storage_count, preconditions);
    if (std::ssize(tensors) != node.first_result + node.result_count)
      throw std::logic_error("a shape rule changed its mind");
    if (graph.meets_preconditions) preconditions.clear();
    if (lowering) lowering->lower(node, operands, preconditions);
  }
  if (lowering) lowering->finish();
}

}  // namespace wick::ops
