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
constexpr int64_t kCostPerCall = 300;
constexpr int64_t kCopiedBytesPerNanosecond = 32;
constexpr int64_t kMostCredit = 10'000'000;

/// Negative if the call was futile.
int64_t gain_of(const Tally& tally) {
  const int64_t saved = tally.operators * kSavedPerOperator + tally.elements / kElementsPerSavedNanosecond;
  const int64_t cost = tally.graph_runs * kCostPerGraphRun + tally.interruptions * kCostPerInterruption +
                       tally.copied_bytes / kCopiedBytesPerNanosecond;
  return saved - (tally.operators == 0 ? cost + kCostPerCall : cost);
}

}  // namespace

bool Throttle::should_trace() {
  return calls_to_skip_.load(std::memory_order_relaxed) <= 0 ||
         calls_to_skip_.fetch_sub(1, std::memory_order_relaxed) <= 0;
}

bool Throttle::learn(const Tally& tally) {
  if (tally.has_thrown) return false;
  const int64_t gain = gain_of(tally);
  const int64_t credit = credit_.load(std::memory_order_relaxed);
  const int64_t left = std::clamp<int64_t>(credit + gain, 0, kMostCredit);
  if (left != credit) credit_.store(left, std::memory_order_relaxed);
  const int before = futile_calls_.load(std::memory_order_relaxed);
  if (gain >= 0 && before != 0) reset();
  if (gain >= 0 || left > 0) return false;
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
