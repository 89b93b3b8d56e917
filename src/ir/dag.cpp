#include "ir/dag.h"

#include <algorithm>

#include "ir/fold.h"
#include "support/budget.h"

namespace wick::ir {

std::string_view name_of(Op op) {
  static constexpr auto kNames = std::to_array<std::string_view>({"constant",    "index",      "holds",
                                                                  "load",        "store",      "cast",
                                                                  "bitcast",     "add",        "sub",
                                                                  "mul",         "div",        "fma",
                                                                  "sqrt",        "round",      "min",
                                                                  "max",         "and",        "or",
                                                                  "xor",         "shift_left", "shift_right",
                                                                  "equal",       "not_equal",  "less",
                                                                  "less_equal",  "select",     "call",
                                                                  "running_sum", "sum",        "product",
                                                                  "greatest",    "least",      "greatest_number",
                                                                  "for",         "end",        "accumulate",
                                                                  "finish"});
  static_assert(kNames.size() == static_cast<size_t>(Op::Finish) + 1);
  return kNames[static_cast<size_t>(op)];
}

NodeId Dag::add(Node node) {
  Budget::spend(4);
  if (const NodeId folded = fold(*this, node); folded != kNoNode) return folded;
  const auto [entry, is_new] = table_.try_emplace(
      Key{node.op, node.dtype, node.operands, node.immediate, key_of(node.index), key_of(node.domain)},
      static_cast<NodeId>(nodes_.size()));
  if (!is_new) return entry->second;

  Budget::hold(3 * (sizeof(Node) + sizeof(Key)));  // Both have spare room, and grow by copying.
  node.free = node.index.variables();
  node.mentioned = node.free | node.domain.variables();
  for (const NodeId operand : node.operands) {
    if (operand == kNoNode) continue;
    node.free |= nodes_[operand].free;
    node.mentioned |= nodes_[operand].mentioned;
  }
  node.free &= ~node.domain.variables();
  nodes_.push_back(node);
  return entry->second;
}

std::vector<NodeId> Dag::reachable(std::span<const NodeId> roots) const {
  HashSet<NodeId> seen;
  std::vector<NodeId> found;
  for (const NodeId root : roots) {
    if (seen.insert(root)) found.push_back(root);
  }
  for (size_t next = 0; next < found.size(); ++next) {
    for (const NodeId operand : nodes_[found[next]].operands) {
      if (operand != kNoNode && seen.insert(operand)) found.push_back(operand);
    }
  }
  Budget::spend(4 * std::ssize(found));
  std::ranges::sort(found);
  return found;
}

int Dag::cost(NodeId id) const {
  const Node& node = nodes_[id];
  if (is_reduction(node.op)) return 100;
  if (node.free == 0) return 0;
  switch (node.op) {
    case Op::Bitcast:
    case Op::Store: return 0;
    case Op::Load: return node.data_offset() == kNoNode ? 2 : 4;
    case Op::Div:
    case Op::Sqrt: return 6;
    case Op::Call: return node.operands[2] == kNoNode ? 100 : 4;
    case Op::Cast: {
      const Dtype from = nodes_[node.operands[0]].dtype;
      return (from == Dtype::I64 && is_float(node.dtype)) || (is_float(from) && node.dtype == Dtype::I64) ? 8 : 1;
    }
    default: return 1;
  }
}

}  // namespace wick::ir
