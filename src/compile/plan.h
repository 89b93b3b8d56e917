#pragma once

#include "compile/kernel_cache.h"
#include "weights/constants.h"

namespace wick::schedule {
struct Schedule;
}

namespace wick::detail {

/// What the plans of one function share.
struct Resources {
  ArenaPool arenas;
  ConstantStore constants;
  Counter& launches;
};

/// A compiled graph. Any number of threads can run it.
class Plan {
 public:
  Plan(const schedule::Schedule& schedule, Evaluator& evaluator, KernelCache& kernels, bool is_timed);

  [[nodiscard]] bool has_constants() const { return !bindings_.recipes().empty(); }
  /// Its constants for these weights, if they have been made. `values` are the evaluator's.
  std::shared_ptr<const Binding> find_binding(const GraphMemory& memory, const int64_t* values) const {
    return bindings_.find(memory, values);
  }
  /// Makes them if need be. Null if it has none.
  std::shared_ptr<const Binding> bind(const GraphMemory& memory, const int64_t* values, Resources& resources) const;
  /// Returns false if it has stopped, at data that is left to LibTorch.
  bool run(const GraphMemory& memory, const int64_t* values, const Binding* binding, Resources& resources) const;
  [[nodiscard]] bool may_stop() const { return routine_.may_stop; }
  [[nodiscard]] std::vector<KernelSummary> kernels() const;
  /// Of its steps. Code, constants and arenas count themselves.
  [[nodiscard]] int64_t bytes() const;

 private:
  Routine routine_;
  mutable Bindings bindings_;
  mutable std::vector<Counter> nanoseconds_;  // By step, or empty.
};

}  // namespace wick::detail
