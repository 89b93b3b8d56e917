#pragma once

#include <ATen/core/Tensor.h>

#include "graph/graph.h"
#include "runtime/graph_memory.h"

namespace wick::detail {

/// Copies of the parts of its inputs that a graph writes, so that it can be run again from the start.
struct Snapshot {
  struct Part {
    at::Tensor live;
    at::Tensor copy;
  };

  /// Of its first so many writes.
  Snapshot(const ops::Graph& graph, const GraphMemory& memory, size_t writes);
  void restore() const;

  std::vector<Part> parts;
};

}  // namespace wick::detail
