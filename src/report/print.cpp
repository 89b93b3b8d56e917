#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <wick/report.h>

#include <ostream>

#include "journal/journal.h"

namespace wick {

std::ostream& operator<<(std::ostream& out, const Stats& stats) {
  return out << absl::StrFormat(
                    "calls %d, graph runs %d (reference %d), compiles %d (recompiles %d, %.1f ms), graph breaks %d, "
                    "operators compiled %d, fallbacks %d, kernel launches %d, memory %d bytes",
                    stats.calls, stats.graph_runs, stats.reference_runs, stats.compiles, stats.recompiles,
                    std::chrono::duration<double, std::milli>(stats.compile_time).count(), stats.graph_breaks,
                    stats.compiled_ops, stats.fallback_ops, stats.kernel_launches, stats.memory_bytes)
             << (stats.failed_compiles > 0 ? absl::StrCat(", failed compiles ", stats.failed_compiles) : "");
}

std::ostream& operator<<(std::ostream& out, const Deviation& deviation) {
  return out << absl::StrFormat("largest %.3g, relative %.3g, cosine %.6f", deviation.largest, deviation.relative,
                                deviation.cosine);
}

std::ostream& operator<<(std::ostream& out, const Report& report) {
  using detail::EventKind;
  const std::string prefix = report.name.empty() ? "" : report.name + ": ";
  const auto print = [&](EventKind kind, const std::vector<Event>& events) {
    for (const Event& event : events) out << prefix << detail::to_string(kind, event) << '\n';
  };
  print(EventKind::Fallback, report.fallbacks);
  print(EventKind::Break, report.breaks);
  print(EventKind::Recompile, report.recompiles);
  print(EventKind::Note, report.notes);
  for (const GraphSummary& graph : report.graphs) {
    out << absl::StrFormat("%sgraph %d: operators %d, kernels %d, runs %d\n", prefix, graph.id, graph.operators,
                           graph.kernels.size(), graph.runs);
    if (graph.deviation) out << "  error  " << *graph.deviation << '\n';
    for (const std::string& guard : graph.guards) out << "  guard  " << guard << '\n';
    for (const KernelSummary& kernel : graph.kernels) {
      const double micros = std::chrono::duration<double, std::micro>(kernel.time).count();
      const bool is_timed = micros > 0 && graph.runs > 0;
      out << "  kernel " << (is_timed ? absl::StrFormat("%9.1f us  ", micros / graph.runs) : "") << kernel.name << '\n';
    }
  }
  return out;
}

}  // namespace wick
