// Bounds on the integers that a graph will compute. An index that is proved to be in range needs no data at its call.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <optional>

#include "graph/operands.h"

namespace wick::ops {

/// Both ends belong to it.
struct Range {
  int64_t low;
  int64_t high;
};

/// Everything that an integer or boolean dtype can hold.
Range range_of(Dtype dtype);

/// Whether every value in the range passes.
bool passes(const Precondition& check, Range range);

/// It follows one graph as that grows, and remembers what it has found until clear().
class RangeProver {
 public:
  /// Gives the range of a part of an input, which is not empty.
  using Scan = absl::FunctionRef<Range(const Tensor&)>;

  explicit RangeProver(const Graph& graph) : graph_(graph) {}

  /// For an integer tensor, after the graph's last node.
  Range bound(TensorId id, Scan scan);
  /// Whether a tensor that has just been bounded is the whole of an `arange` that starts at zero and rises.
  [[nodiscard]] bool counts_from_zero(TensorId id) const;
  void clear();

 private:
  class Query;

  const Graph& graph_;
  std::vector<std::vector<int32_t>> writers_;  // The nodes that make or write each storage, in order.
  int32_t indexed_nodes_ = 0;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, std::optional<Range>> known_;  // By storage and writer.
};

}  // namespace wick::ops
