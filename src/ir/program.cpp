#include "ir/program.h"

namespace wick::ir {

std::vector<BufferId> reads_of(const Dag& dag, const Stage& stage) {
  if (const auto* product = std::get_if<Product>(&stage)) return {product->left.buffer, product->right.buffer};
  if (const auto* check = std::get_if<Check>(&stage)) return {check->flag};
  const auto* define = std::get_if<Define>(&stage);
  const NodeId store = define != nullptr ? define->store : std::get<Update>(stage).store;
  std::vector<BufferId> reads;
  for (const NodeId id : dag.reachable({&store, 1})) {
    if (dag[id].op == Op::Load) reads.push_back(dag[id].buffer());
  }
  return reads;
}

std::vector<bool> Program::updated_buffers() const {
  std::vector<bool> is_updated(buffers.size());
  for (const Stage& stage : stages) {
    if (const auto* update = std::get_if<Update>(&stage)) is_updated[dag[update->store].buffer()] = true;
  }
  for (size_t id = 0; id < buffers.size(); ++id) {
    if (buffers[id].overlaps_written_input) is_updated[id] = true;
  }
  return is_updated;
}

}  // namespace wick::ir
