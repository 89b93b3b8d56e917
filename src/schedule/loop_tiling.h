// Tiles a transposition: a kernel that stores along its columns and loads along its rows.
//
// The rows are unrolled in groups of four, whose loads are neighbours that the emitter transposes in registers. The
// groups form bands, and the loop over a band's groups goes innermost, so that it uses up each cache line that it
// reads.
#pragma once

#include <absl/functional/function_ref.h>

#include "ir/dag.h"
#include "symbolic/variables.h"

namespace wick::schedule {

using NewVariable = absl::FunctionRef<Size(Size extent)>;

/// Returns stores that do what these do. They all have one domain.
std::vector<ir::NodeId> tile_transposition(ir::Dag& dag, const std::vector<ir::NodeId>& stores,
                                           NewVariable new_variable);

/// Whether a loop runs over the groups of a band, and so belongs inside the last of `loops`.
bool runs_over_band(const ir::Dag& dag, const std::vector<ir::NodeId>& nodes, const Atom* variable,
                    const Variables& loops);

}  // namespace wick::schedule
