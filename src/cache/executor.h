#pragma once

#include "cache/cache.h"
#include "weights/frozen_weights.h"

namespace wick::detail {

/// Runs the graphs of one function, wherever they came from. Any number of threads can use it.
class Executor {
 public:
  Executor(const Options& options, Journal& journal);

  /// From the cache, compiled now, or on the reference backend.
  void run(const ops::Graph& graph, const GraphMemory& memory, Lookup& lookup);

  FrozenWeights& frozen_weights() { return frozen_; }
  [[nodiscard]] Report explain() const;
  void seal() { cache_.seal(); }
  void reset();

 private:
  bool try_to_run(const Plan& plan, const ops::Graph& graph, const GraphMemory& memory, const Lookup& lookup);

  const Options& options_;
  Journal& journal_;
  Cache cache_;
  FrozenWeights frozen_{journal_};
  Resources resources_;
};

}  // namespace wick::detail
