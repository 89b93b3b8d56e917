#pragma once

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <ostream>
#include <vector>

namespace common {

using Milliseconds = std::chrono::duration<double, std::milli>;

/// The times of repeated calls.
class Timings {
 public:
  /// Times `call`, and returns its result.
  auto time(const auto& call) {
    const auto start = std::chrono::steady_clock::now();
    auto result = call();
    times_.emplace_back(std::chrono::steady_clock::now() - start);
    return result;
  }

  [[nodiscard]] size_t count() const { return times_.size(); }

  /// Needs at least one call.
  [[nodiscard]] Milliseconds median() const {
    std::vector<Milliseconds> sorted = times_;
    std::ranges::sort(sorted);
    return sorted[sorted.size() / 2];
  }

 private:
  std::vector<Milliseconds> times_;
};

inline void print_medians(std::ostream& out, const Timings& eager, const Timings& wick) {
  out << std::fixed << std::setprecision(2) << "  eager " << std::setw(9) << eager.median().count() << " ms\n"
      << "  wick  " << std::setw(9) << wick.median().count() << " ms  " << eager.median() / wick.median() << "x\n";
}

}  // namespace common
