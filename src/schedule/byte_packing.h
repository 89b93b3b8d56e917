#pragma once

#include "ir/dag.h"
#include "symbolic/variables.h"

namespace wick::schedule {

constexpr int64_t kBytesPerLane = 4;

/// Whether a store only copies bytes along `variable`, or combines them bit by bit. A lane can then hold four.
bool can_pack_bytes(const ir::Dag& dag, ir::NodeId store, const Atom* variable);

/// The same store on i32 elements, with `word` counting them.
ir::NodeId pack_bytes(ir::Dag& dag, ir::NodeId store, const Atom* variable, Size word);

}  // namespace wick::schedule
