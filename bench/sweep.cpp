#include "sweep.h"

#include <limits>
#include <optional>
#include <regex>

#include "contender.h"
#include "headline.h"

namespace wick::bench {
namespace {

SweepCell measure(const std::shared_ptr<const Workload>& workload, const Schedule& schedule) {
  try {
    // wick goes first, so that its check sees an in-place target that eager has not yet written.
    const std::unique_ptr<Contender> wick = make_local_contender(kWick, workload);
    const std::unique_ptr<Contender> eager = make_local_contender(kEager, workload);
    const std::vector<Timing> timings = interleave(
        {[&](double seconds) { return eager->round(seconds); }, [&](double seconds) { return wick->round(seconds); }},
        schedule);
    const WickCall call = wick->profile().wick.value();
    const bool fell_back = call.fallbacks > 0 || call.reference_runs > 0 || call.kernels == 0;
    return {.eager = timings[0], .wick = timings[1], .fell_back = fell_back};
  } catch (const std::exception& error) {
    return {.failure = headline(error)};
  }
}

/// Among hundreds of short measurements a few are disturbed, and would fill the list of the worst. So one that looks
/// slow is made twice more, and the middle one kept.
SweepCell measure_and_confirm(const std::shared_ptr<const Workload>& workload, const Schedule& schedule) {
  SweepCell first = measure(workload, schedule);
  if (!first.failure.empty() || first.slowdown() <= kSweepAllowance) return first;
  std::array cells{first, measure(workload, schedule), measure(workload, schedule)};
  std::ranges::sort(cells, {}, &SweepCell::slowdown);
  return cells[2].failure.empty() ? cells[1] : cells[2];
}

using OperandsByLayout = std::array<std::shared_ptr<const Operands>, kLayouts.size()>;

std::optional<SweepRow> measure_row(std::string_view name, const std::string& dtype, const OperandsByLayout& operands,
                                    const Schedule& schedule) {
  SweepRow row{std::string(name), dtype};
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::shared_ptr<const Workload> workload = operator_workload(name, *operands[i]);
    if (!workload) return std::nullopt;
    row.cells[i] = measure_and_confirm(workload, schedule);
  }
  return row;
}

}  // namespace

double SweepCell::slowdown() const {
  return failure.empty() ? wick.median / eager.median : std::numeric_limits<double>::infinity();
}

std::vector<SweepRow> sweep(const std::vector<std::string>& dtypes, const std::string& filter,
                            const Schedule& schedule) {
  const std::regex pattern(filter);
  std::vector<SweepRow> rows;
  for (const std::string& dtype : dtypes) {
    const OperandsByLayout operands{make_operands(dtype, kLayouts[0]), make_operands(dtype, kLayouts[1])};
    for (const std::string_view name : operator_names()) {
      if (!std::regex_search(name.begin(), name.end(), pattern)) continue;
      if (auto row = measure_row(name, dtype, operands, schedule)) rows.push_back(std::move(*row));
    }
  }
  std::ranges::stable_sort(rows, std::greater{}, &SweepRow::slowdown);
  return rows;
}

}  // namespace wick::bench
