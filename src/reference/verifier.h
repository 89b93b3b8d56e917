#pragma once

#include "reference/snapshot.h"

namespace wick::detail {

/// Options::verify. It runs a graph on the reference backend before the real run, and takes back what that wrote.
class Verifier {
 public:
  Verifier(const ops::Graph& graph, const GraphMemory& memory);

  /// Throws VerifyError unless the real run gave the same.
  void compare() const;

 private:
  struct Expectation {
    ops::TensorId id;
    at::Tensor actual;
    at::Tensor expected;
  };

  const ops::Graph& graph_;
  std::vector<Expectation> expectations_;
};

}  // namespace wick::detail
