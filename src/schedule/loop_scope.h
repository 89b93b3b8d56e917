// What is already computed at one point of a loop nest: values in registers, and rows that an earlier pass kept.
#pragma once

#include <absl/functional/function_ref.h>

#include "ir/kernel.h"
#include "support/hash_table.h"

namespace wick::schedule {

struct LoopScope {
  /// A row in scratch memory.
  struct Row {
    int pointer;
    const Atom* variable;
  };

  /// Visits the nodes under a task that are not computed yet. `visit` says whether to go on to a node's operands.
  void walk(ir::NodeId task, absl::FunctionRef<bool(ir::NodeId)> visit) const;
  /// Values of a pass that later passes over the same row need too, and that are dear to compute. `open` includes the
  /// variable of the row.
  [[nodiscard]] std::vector<ir::NodeId> worth_keeping(std::span<const ir::NodeId> pass,
                                                      std::span<const ir::NodeId> later, VariableSet open) const;

  const ir::Dag& dag;
  HashMap<ir::NodeId, ir::InstructionId> values{};
  HashMap<ir::NodeId, Row> rows{};
};

}  // namespace wick::schedule
