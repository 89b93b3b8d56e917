#pragma once

#include "cache/background.h"
#include "cache/cache.h"
#include "weights/frozen_weights.h"

namespace wick::detail {

/// What a run has found, for a caller who will know that another has the same graph and the same frozen weights. It
/// keeps nothing in the cache alive.
struct Shortcut {
  std::weak_ptr<Version> version;
  std::weak_ptr<const Binding> binding;
  std::vector<int64_t> values;
  FloatMode float_mode = FloatMode::Usual;
  bool has_writes = false;
  std::unique_ptr<const ops::Graph> undoing;  // Only the writes that a stop must take back, and their inputs.
};

/// Runs the graphs of one function, wherever they came from. Any number of threads can use it.
class Executor {
 public:
  enum class Outcome : uint8_t { Done, Expired, Stopped };

  Executor(const Options& options, Journal& journal);

  /// From the cache, compiled now, or on the reference backend. The shortcut stays expired unless a plan serves it.
  void run(const ops::Graph& graph, const GraphMemory& memory, Lookup& lookup, Shortcut* shortcut = nullptr);
  /// Unless it is done, nothing has changed. After a stop, finish() must follow.
  Outcome rerun(const Shortcut& shortcut, const GraphMemory& memory);
  void finish(const ops::Graph& graph, const GraphMemory& memory);

  FrozenWeights& frozen_weights() { return frozen_; }
  [[nodiscard]] Report explain() const;
  void wait() const { background_.wait(); }
  void seal();
  void reset();

 private:
  struct Errand;

  std::shared_ptr<Version> find_ready(const ops::Graph& graph, const GraphMemory& memory, Lookup& lookup);
  void prepare(Errand& errand) noexcept;
  void count_run(Version* version);
  bool try_to_run(const std::shared_ptr<Version>& version, const ops::Graph& graph, const GraphMemory& memory,
                  const Lookup& lookup, Shortcut* shortcut);

  const Options& options_;
  Journal& journal_;
  Cache cache_;
  FrozenWeights frozen_{journal_};
  Resources resources_;
  Background background_;  // Last, since its jobs use the rest.
};

}  // namespace wick::detail
