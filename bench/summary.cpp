#include "summary.h"

#include <cmath>

namespace wick::bench {
namespace {

Speedup combine(const std::vector<double>& ratios) {
  double logarithms = 0;
  for (const double ratio : ratios) logarithms += std::log(ratio);
  return {std::exp(logarithms / static_cast<double>(ratios.size())), std::ranges::min(ratios)};
}

Summary summarise_one(Group group, const std::string& contender, const std::vector<Comparison>& comparisons) {
  std::vector<double> over_eager;
  std::vector<double> over_best_peer;
  for (const Comparison& comparison : comparisons) {
    const Result* result = comparison.find(contender);
    const Result* eager = comparison.find(kEager);
    if (comparison.workload.group != group || result == nullptr || eager == nullptr) continue;
    over_eager.push_back(eager->timing.median / result->timing.median);
    over_best_peer.push_back(comparison.best_peer()->timing.median / result->timing.median);
  }
  if (over_eager.empty()) return {group, contender};
  return {group, contender, static_cast<int>(over_eager.size()), combine(over_eager), combine(over_best_peer)};
}

}  // namespace

std::vector<Summary> summarise(const std::vector<Startup>& contenders, const std::vector<Comparison>& comparisons) {
  std::vector<Summary> summaries;
  for (const Group group : {Group::Fused, Group::Model, Group::Stock, Group::Exported}) {
    for (const Startup& startup : contenders) {
      const Summary summary = summarise_one(group, startup.contender, comparisons);
      if (summary.workloads > 0 && startup.contender != kEager) summaries.push_back(summary);
    }
  }
  return summaries;
}

std::string_view group_name(Group group) {
  switch (group) {
    case Group::Fused: return "fused";
    case Group::Tracing: return "tracing";
    case Group::Model: return "models";
    case Group::Stock: return "stock";
    case Group::Exported: return "exported";
    case Group::Overhead: return "overhead";
  }
  return "";
}

}  // namespace wick::bench
