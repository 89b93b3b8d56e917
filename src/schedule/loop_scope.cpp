#include "schedule/loop_scope.h"

#include <algorithm>

#include "support/budget.h"

namespace wick::schedule {
namespace {

using ir::NodeId;

constexpr int kWorthKeeping = 5;  // The cost from which a later pass loads a value instead of computing it again.

bool is_dear(const LoopScope& scope, NodeId root) {
  int cost = scope.dag.cost(root);
  scope.walk(root, [&](NodeId id) {
    cost += scope.dag.cost(id);
    return cost < kWorthKeeping;
  });
  return cost >= kWorthKeeping;
}

}  // namespace

void LoopScope::walk(NodeId task, absl::FunctionRef<bool(NodeId)> visit) const {
  HashSet<NodeId> seen;
  std::vector<NodeId> stack(dag[task].operands.rbegin(), dag[task].operands.rend());
  while (!stack.empty()) {
    const NodeId id = stack.back();
    stack.pop_back();
    if (id == ir::kNoNode || !seen.insert(id) || values.contains(id) || rows.contains(id) || !visit(id)) continue;
    Budget::spend(3);
    stack.insert(stack.end(), dag[id].operands.rbegin(), dag[id].operands.rend());
  }
}

std::vector<NodeId> LoopScope::worth_keeping(std::span<const NodeId> pass, std::span<const NodeId> later,
                                             VariableSet open) const {
  if (later.empty()) return {};
  HashSet<NodeId> computed;
  for (const NodeId task : pass) {
    walk(task, [&](NodeId id) {
      if ((dag[id].free & ~open) == 0) computed.insert(id);
      return !is_reduction(dag[id].op);
    });
  }
  std::vector<NodeId> chosen;
  for (const NodeId task : later) {
    walk(task, [&](NodeId id) {
      if (!computed.contains(id)) return !is_reduction(dag[id].op);
      if (std::ranges::find(chosen, id) == chosen.end() && is_dear(*this, id)) chosen.push_back(id);
      return false;
    });
  }
  return chosen;
}

}  // namespace wick::schedule
