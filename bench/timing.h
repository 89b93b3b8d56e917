#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

namespace wick::bench {

struct Schedule {
  int rounds = 21;
  double round_seconds = 0.02;
  /// Waited before each round, for the last contender's threads to stop spinning.
  double pause_seconds = 0;
};

/// Seconds for one call, over all rounds.
struct Timing {
  double median = 0;
  double spread = 0;  ///< Half the interquartile range, as a share of the median.
  std::vector<double> rounds{};
};

/// Runs one round of about the given length, and returns the seconds for one call.
using Round = std::function<double(double seconds)>;

template <class F>
double time_calls(const F& call, int64_t count = 1) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < count; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// A round's time is its mean, since a median would hide work that a contender does only now and then.
template <class F>
double time_round(const F& call, double seconds) {
  call();  // Refills the caches after the other contenders.
  int64_t calls = 1;
  double elapsed = time_calls(call);
  while (elapsed < seconds) {  // In growing batches, so that reading the clock costs nothing.
    const double remaining = (seconds / std::max(elapsed, 1e-9) - 1) * static_cast<double>(calls);
    const int64_t batch = std::clamp(static_cast<int64_t>(remaining), int64_t{1}, calls);
    elapsed += time_calls(call, batch);
    calls += batch;
  }
  return elapsed / static_cast<double>(calls);
}

Timing summarise(std::vector<double> rounds);

/// Gives the contenders turns, so that a change in the machine's speed reaches them all. Returns a timing for each.
std::vector<Timing> interleave(const std::vector<Round>& contenders, const Schedule& schedule);

}  // namespace wick::bench
