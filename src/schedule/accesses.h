#pragma once

#include <absl/functional/function_ref.h>

#include "ir/dag.h"
#include "support/hash_table.h"

namespace wick::schedule {

/// Rebuilds an expression after `change` has had each of its loads and stores.
inline ir::NodeId change_accesses(ir::Dag& dag, ir::NodeId root, absl::FunctionRef<void(ir::Node&)> change) {
  HashMap<ir::NodeId, ir::NodeId> changed;
  changed[ir::kNoNode] = ir::kNoNode;
  for (const ir::NodeId id : dag.reachable({&root, 1})) {
    ir::Node node = dag[id];
    for (ir::NodeId& operand : node.operands) operand = changed.at(operand);
    if (is_access(node.op)) change(node);
    changed[id] = dag.add(node);
  }
  return changed.at(root);
}

}  // namespace wick::schedule
