#pragma once

#include <wick/detail/call.h>
#include <wick/report.h>

#include <memory>

namespace wick {

/// The members that every Compiled has, whatever it calls.
class Controls {
 public:
  [[nodiscard]] Stats stats() const { return detail::stats(*function_); }

  /// The compiled graphs, and each cause of a graph break, a fallback or a recompile.
  [[nodiscard]] Report explain() const { return detail::explain(*function_); }

  /// Under Options::background, returns when nothing of this function is being compiled or packed.
  void wait() const { detail::wait(*function_); }

  /// Waits, and then never compiles again: a graph that misses the cache runs on the reference backend.
  void seal() { detail::seal(*function_); }

  /// Forgets compiled code and frozen weights, and unseals.
  void reset() { detail::reset(*function_); }

 protected:
  Controls() = default;

  std::shared_ptr<detail::Function> function_;
};

}  // namespace wick
