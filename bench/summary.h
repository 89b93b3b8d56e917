#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "field.h"

namespace wick::bench {

/// How many times as fast as a baseline, over a group's workloads.
struct Speedup {
  double geometric_mean = 0;
  double worst = 0;
};

struct Summary {
  Group group;
  std::string contender;
  int workloads = 0;  ///< On which it and eager both ran.
  Speedup over_eager{};
  Speedup over_best_peer{};
};

/// A row for each contender besides eager, in each group but the tracing and overhead programs.
std::vector<Summary> summarise(const std::vector<Startup>& contenders, const std::vector<Comparison>& comparisons);

std::string_view group_name(Group group);

}  // namespace wick::bench
