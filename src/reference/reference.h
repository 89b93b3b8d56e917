// The reference backend: LibTorch runs a graph, one operator at a time.
#pragma once

#include "graph/graph.h"
#include "runtime/graph_memory.h"

namespace wick::detail {

/// With `is_strict`, it throws VerifyError where a shape rule disagrees with LibTorch, and zeroes unwritten tensors.
void run_reference(const ops::Graph& graph, const GraphMemory& memory, bool is_strict = false);

}  // namespace wick::detail
