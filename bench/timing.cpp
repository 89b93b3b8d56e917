#include "timing.h"

#include <cmath>
#include <numeric>
#include <random>
#include <thread>
#include <utility>

namespace wick::bench {
namespace {

double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
}

}  // namespace

Timing summarise(std::vector<double> rounds) {
  std::vector<double> sorted = rounds;
  std::ranges::sort(sorted);
  const double median = quantile(sorted, 0.5);
  const double range = quantile(sorted, 0.75) - quantile(sorted, 0.25);
  return {.median = median, .spread = median > 0 ? range / 2 / median : 0, .rounds = std::move(rounds)};
}

std::vector<Timing> interleave(const std::vector<Round>& contenders, const Schedule& schedule) {
  std::vector<std::vector<double>> times(contenders.size());
  std::vector<size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(std::random_device{}());
  for (int round = 0; round < schedule.rounds; ++round) {
    std::ranges::shuffle(order, random);  // Nobody always inherits the same neighbour's caches and clock speed.
    for (const size_t i : order) {
      std::this_thread::sleep_for(std::chrono::duration<double>(schedule.pause_seconds));
      times[i].push_back(contenders[i](schedule.round_seconds));
    }
  }
  std::vector<Timing> timings(times.size());
  std::ranges::transform(times, timings.begin(), summarise);
  return timings;
}

}  // namespace wick::bench
