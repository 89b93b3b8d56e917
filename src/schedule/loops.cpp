#include "schedule/loops.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace wick::schedule {

using ir::Node;
using ir::NodeId;

Variables loops_of(const Node& store) {
  Variables loops = variables_in(store.domain);
  std::ranges::stable_sort(loops, std::greater{}, [&](const Atom* variable) {
    const Size stride = stride_along(store.index, variable).value_or(0);
    return stride.is(0) ? INT64_MAX : std::abs(stride.hint());
  });
  return loops;
}

Size dense_index(const Variables& loops) {
  Size index = 0;
  for (const Atom* variable : loops) index = index * extent_of(variable) + size_of(variable);
  return index;
}

ir::Substitution position_at(const Variables& loops, Size index) {
  ir::Substitution substitution;
  for (const Atom* variable : loops | std::views::reverse) {
    const bool is_outermost = variable == loops.front();
    substitution.set(*variable, is_outermost ? index : index % extent_of(variable));
    if (!is_outermost) index = index / extent_of(variable);
  }
  return substitution;
}

int64_t typical_extent(const Atom* variable) {
  const Size extent = extent_of(variable);
  return extent.is_constant() ? extent.hint() : std::max<int64_t>(extent.hint(), 32);
}

std::vector<NodeId> running_sums(const ir::Dag& dag, NodeId root) {
  std::vector<NodeId> nodes = dag.reachable({&root, 1});
  std::erase_if(nodes, [&](NodeId id) { return dag[id].op != ir::Op::RunningSum; });
  return nodes;
}

int first_unused_variable(const ir::Dag& dag, std::span<const NodeId> stores) {
  VariableSet mentioned = 0;
  for (const NodeId store : stores) mentioned |= dag[store].mentioned;
  return static_cast<int>(std::bit_width(mentioned));
}

}  // namespace wick::schedule
