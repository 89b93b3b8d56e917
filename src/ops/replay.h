// Runs a graph's shape rules again with symbols in its slots, and lowers it.
#pragma once

#include <span>

#include "graph/graph.h"
#include "ir/program.h"

namespace wick::ops {

/// Appends the graph's slots: each input's sizes and then its strides, the alias sets, and the arguments'.
void collect_slots(const Graph& graph, std::vector<int64_t>& slots);

/// Lets the rules make their assumptions about `slots`, which are in the order of collect_slots(). With a program, it
/// lowers the graph into that too. Offsets are counted from the start of each input.
void replay(const Graph& graph, std::span<const Size> slots, ir::Program* program);

}  // namespace wick::ops
