#pragma once

#include <atomic>
#include <cstdint>

namespace wick::detail {

/// What tracing one call found.
struct Tally {
  int64_t operators = 0;  // That compute, and were recorded.
  int64_t elements = 0;   // Of their results.
  int64_t graph_runs = 0;
  int64_t interruptions = 0;  // Breaks and fallbacks.
  int64_t copied_bytes = 0;
  bool has_thrown = false;  // Then the call says nothing of what others do.
};

/// Stops tracing a function that tracing cannot help, and tries again now and then. It judges by counts and never by
/// the clock, so that a program behaves the same on every run.
class Throttle {
 public:
  bool should_trace();
  /// Returns true if tracing pauses from here on.
  bool learn(const Tally& tally);
  void reset();

 private:
  std::atomic<int> futile_calls_ = 0;  // In a row.
  std::atomic<int> calls_to_skip_ = 0;
  std::atomic<int64_t> credit_ = 0;  // What earlier calls have saved. Futile ones spend it before they count.
};

}  // namespace wick::detail
