#pragma once

#include <absl/synchronization/mutex.h>
#include <wick/report.h>

#include <cmath>
#include <optional>

namespace wick::detail {

/// The worst of each figure so far, where NaN is worse than any number. Threads may share it.
class WorstDeviation {
 public:
  void add(const Deviation& next) {
    const absl::MutexLock lock(&mutex_);
    Deviation& worst = worst_ ? *worst_ : worst_.emplace(next);
    if (std::isnan(next.largest) || next.largest > worst.largest) worst.largest = next.largest;
    if (std::isnan(next.relative) || next.relative > worst.relative) worst.relative = next.relative;
    if (std::isnan(next.cosine) || next.cosine < worst.cosine) worst.cosine = next.cosine;
  }

  [[nodiscard]] std::optional<Deviation> get() const {
    const absl::MutexLock lock(&mutex_);
    return worst_;
  }

 private:
  mutable absl::Mutex mutex_;
  std::optional<Deviation> worst_;
};

}  // namespace wick::detail
