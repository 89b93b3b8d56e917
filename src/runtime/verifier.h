#pragma once

#include <c10/core/Storage.h>

#include <vector>

#include "ops/graph.h"
#include "runtime/graph_memory.h"

namespace wick::detail {

/// Options::verify. It runs a graph on the reference backend, into memory of its own, before the real run.
class Verifier {
 public:
  Verifier(const ops::Graph& graph, const GraphMemory& memory);

  /// Throws VerifyError unless the real run gave the same.
  void compare() const;

 private:
  struct Expectation {
    const ops::Tensor* tensor;
    char* actual;  // The start of the storage.
    c10::Storage expected;
  };

  const ops::Graph& graph_;
  std::vector<Expectation> expectations_;
};

}  // namespace wick::detail
