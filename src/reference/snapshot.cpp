#include "reference/snapshot.h"

#include "reference/plain_tensors.h"

namespace wick::detail {

Snapshot::Snapshot(const ops::Graph& graph, const GraphMemory& memory, size_t writes) {
  const PlainMode mode;
  for (const ops::Tensor& region : std::span(graph.writes).first(writes)) {
    const at::Tensor live = input_tensor(graph, memory, region);
    parts.push_back({live, live.clone()});
  }
}

void Snapshot::restore() const {
  const PlainMode mode;
  for (const Part& part : parts) part.live.copy_(part.copy);
}

}  // namespace wick::detail
