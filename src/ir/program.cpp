#include "ir/program.h"

namespace wick::ir {

std::optional<BufferId> target_of(const Stage& stage) {
  if (const auto* define = std::get_if<Define>(&stage)) return define->target.buffer;
  if (const auto* product = std::get_if<Product>(&stage)) return product->target.buffer;
  if (const auto* attention = std::get_if<Attention>(&stage)) return attention->mix.target.buffer;
  return std::nullopt;
}

std::vector<BufferId> reads_of(const Dag& dag, const Stage& stage) {
  if (const auto* product = std::get_if<Product>(&stage)) return product->reads();
  if (const auto* check = std::get_if<Check>(&stage)) return {check->flag};
  if (const auto* call = std::get_if<Invocation>(&stage)) {
    std::vector<BufferId> reads;
    std::ranges::transform(call->operands, std::back_inserter(reads), &View::buffer);
    return reads;
  }
  if (const auto* attention = std::get_if<Attention>(&stage)) {
    std::vector<BufferId> reads = reads_of(dag, attention->weights);
    std::erase(reads, attention->scores.target.buffer);
    reads.insert(reads.end(),
                 {attention->scores.left.buffer, attention->scores.right.buffer, attention->mix.right.buffer});
    return reads;
  }
  if (const auto* recurrence = std::get_if<Recurrence>(&stage)) {
    std::vector<BufferId> reads;
    for (const auto& [product, stores] : recurrence->rounds) {
      reads.insert(reads.end(), {product.left.buffer, product.right.buffer});
      for (const NodeId store : stores) std::ranges::copy(reads_of(dag, Update{store}), std::back_inserter(reads));
    }
    return reads;
  }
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
    if (const auto* call = std::get_if<Invocation>(&stage); call != nullptr && call->kind == Invocation::Kind::Update)
      is_updated[call->results[0].buffer] = true;
    if (const auto* recurrence = std::get_if<Recurrence>(&stage)) {
      for (const Recurrence::Round& round : recurrence->rounds) {
        for (const NodeId store : round.stores) is_updated[dag[store].buffer()] = true;
      }
    }
  }
  for (size_t id = 0; id < buffers.size(); ++id) {
    if (buffers[id].alias_set != 0) is_updated[id] = true;
  }
  return is_updated;
}

}  // namespace wick::ir
