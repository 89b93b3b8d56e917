#include "schedule/readers.h"

#include <algorithm>

namespace wick::schedule {

Readers::Readers(const ir::Program& program, const std::vector<FusedStep>& steps) : program_(program) {
  if (std::ranges::none_of(steps, last_product_of)) return;
  for (size_t position = 0; position < steps.size(); ++position) {
    const auto add_operands = [&](const ir::Product& product) {
      for (const ir::BufferId buffer : product.reads()) readers_[buffer].push_back(position);
    };
    if (const auto* kernel = std::get_if<FusedKernel>(&steps[position])) add(*kernel, position);
    if (const ir::Product* product = last_product_of(steps[position])) add_operands(*product);
    if (const auto* call = std::get_if<ir::Invocation>(&steps[position])) {
      if (call->kind == ir::Invocation::Kind::Update) updates_.push_back(position);
      for (const ir::View& operand : call->operands) readers_[operand.buffer].push_back(position);
    }
    if (const auto* recurrence = std::get_if<ir::Recurrence>(&steps[position])) {
      for (const auto& [product, stores] : recurrence->rounds) {
        add_operands(product);
        add({stores, {}, true}, position);
      }
    }
    if (const auto* attention = std::get_if<FusedAttention>(&steps[position])) {
      add_operands(attention->scores);
      add(attention->softmax, position);
    }
  }
}

void Readers::add(const FusedKernel& kernel, size_t position) {
  if (kernel.is_update) updates_.push_back(position);
  for (const ir::NodeId id : program_.dag.reachable(kernel.stores)) {
    const ir::Node& node = program_.dag[id];
    if (node.op != ir::Op::Load && !(node.op == ir::Op::Store && kernel.is_update)) continue;
    std::vector<size_t>& readers = readers_[node.buffer()];
    if (readers.empty() || readers.back() != position) readers.push_back(position);
  }
}

std::optional<size_t> Readers::only(ir::BufferId buffer, size_t writer) const {
  const auto readers = readers_.find(buffer);
  if (program_.buffers[buffer].kind != ir::Buffer::Kind::Temporary || readers == readers_.end() ||
      readers->second.size() != 1) {
    return std::nullopt;
  }
  const size_t reader = readers->second[0];
  const auto update = std::ranges::upper_bound(updates_, writer);
  return update == updates_.end() || *update > reader ? std::optional(reader) : std::nullopt;
}

}  // namespace wick::schedule
