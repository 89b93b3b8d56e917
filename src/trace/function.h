#pragma once

#include <wick/detail/call.h>

#include "guard/cache.h"
#include "runtime/frozen_weights.h"
#include "trace/caution.h"
#include "trace/throttle.h"
#include "trace/weights.h"

namespace wick::detail {

/// What the copies of one Compiled share.
class Function {
 public:
  Function(Options options, std::function<Weights()> find_weights);

  [[nodiscard]] const Options& options() const { return options_; }
  Journal& journal() { return journal_; }
  /// Null without Options::freeze_weights.
  FrozenWeights* frozen_weights() { return frozen_.get(); }
  [[nodiscard]] std::shared_ptr<const WeightSet> weights() const {
    const absl::ReaderMutexLock lock(&weights_mutex_);
    return weights_;
  }

  History& history() { return history_; }
  /// Host code has written a large tensor in this role, and no alarm went off.
  void suspect(Role role);

  /// Counts a call, and says whether to trace it.
  bool begin_call();
  void end_call(const Tally& tally);

  /// Runs one graph: from the cache, compiled now, or on the reference backend.
  void run(const ops::Graph& graph, std::span<const InputOrigin> origins, const GraphMemory& memory,
           FloatMode float_mode, Lookup& lookup);

  [[nodiscard]] Stats stats() const { return journal_.counters.snapshot(); }
  [[nodiscard]] Report explain() const;
  void seal() { cache_.seal(); }
  void reset();

 private:
  void find_weights();
  bool try_to_run(const Plan& plan, const ops::Graph& graph, const GraphMemory& memory, const Lookup& lookup);

  Options options_;
  std::function<Weights()> find_weights_;

  Journal journal_;
  Cache cache_;
  std::unique_ptr<FrozenWeights> frozen_;
  Resources resources_;
  Throttle throttle_;
  History history_;
  mutable absl::Mutex weights_mutex_;  // GCC 12's atomic shared_ptr has a race.
  std::shared_ptr<const WeightSet> weights_;
  bool can_trace_;
};

}  // namespace wick::detail
