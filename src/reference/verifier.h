#pragma once

#include <wick/report.h>

#include "reference/snapshot.h"

namespace wick::detail {

/// Options::verify. It runs a graph on the reference backend before the real run, and takes back what that wrote.
class Verifier {
 public:
  Verifier(const ops::Graph& graph, const GraphMemory& memory);

  /// Throws VerifyError unless the real run gave the same.
  void compare() const;
  /// How far each real result is off, for a graph that is not meant to give the same.
  [[nodiscard]] std::vector<Deviation> measure() const;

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
