#include "trace/throttle.h"

#include <algorithm>

namespace wick::detail {
namespace {

constexpr int kPatience = 32;
constexpr int kFirstPause = 128;
constexpr int kMostDoublings = 3;

// Rough nanoseconds: what recording an operator saves over running it, and what a graph run or an interruption adds.
constexpr int64_t kSavedPerOperator = 500;
constexpr int64_t kElementsPerSavedNanosecond = 16;
constexpr int64_t kCostPerGraphRun = 400;
constexpr int64_t kCostPerInterruption = 500;

bool is_futile(const Tally& tally) {
  if (tally.operators == 0) return true;
  const int64_t saved = tally.operators * kSavedPerOperator + tally.elements / kElementsPerSavedNanosecond;
  return saved < tally.graph_runs * kCostPerGraphRun + tally.interruptions * kCostPerInterruption;
}

}  // namespace

bool Throttle::should_trace() {
  return calls_to_skip_.load(std::memory_order_relaxed) <= 0 ||
         calls_to_skip_.fetch_sub(1, std::memory_order_relaxed) <= 0;
}

bool Throttle::learn(const Tally& tally) {
  const int before = futile_calls_.load(std::memory_order_relaxed);
  if (!is_futile(tally)) {
    if (before != 0) reset();
    return false;
  }
  const int futile = std::min(before + 1, kPatience + kMostDoublings);
  futile_calls_.store(futile, std::memory_order_relaxed);
  if (futile < kPatience) return false;
  calls_to_skip_.store(kFirstPause << (futile - kPatience), std::memory_order_relaxed);
  return true;
}

void Throttle::reset() {
  futile_calls_ = 0;
  calls_to_skip_ = 0;
}

}  // namespace wick::detail
