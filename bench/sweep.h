// Each operator alone, through wick and in eager.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "operators.h"
#include "timing.h"

namespace wick::bench {

inline constexpr std::array kLayouts{Layout::Contiguous, Layout::Transposed};

/// An operator counts as slow if wick takes more than this many times as long as eager.
inline constexpr double kSweepAllowance = 1.1;

struct SweepCell {
  std::string failure{};  ///< If set, the rest is empty.
  Timing eager{};
  Timing wick{};
  bool fell_back = false;  ///< LibTorch did some of wick's work.

  /// wick's time over eager's. A failure is infinitely slow, so that it comes first among the worst.
  [[nodiscard]] double slowdown() const;
};

struct SweepRow {
  std::string name;
  std::string dtype;
  std::array<SweepCell, kLayouts.size()> cells{};

  [[nodiscard]] double slowdown() const { return std::max(cells[0].slowdown(), cells[1].slowdown()); }
  [[nodiscard]] bool failed() const { return !cells[0].failure.empty() || !cells[1].failure.empty(); }
  [[nodiscard]] bool fell_back() const { return cells[0].fell_back || cells[1].fell_back; }
};

/// The operators whose names contain a match of the regular expression `filter`, worst first. Those that eager lacks
/// for a dtype are left out.
std::vector<SweepRow> sweep(const std::vector<std::string>& dtypes, const std::string& filter,
                            const Schedule& schedule);

}  // namespace wick::bench
