#include "metrics.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

namespace server {
namespace {

void append_header(std::string& text, std::string_view name, std::string_view type, std::string_view help) {
  absl::StrAppend(&text, "# HELP ", name, " ", help, "\n# TYPE ", name, " ", type, "\n");
}

void append_value(std::string& text, std::string_view name, std::string_view help, double value) {
  append_header(text, name, name.ends_with("_total") ? "counter" : "gauge", help);
  absl::StrAppendFormat(&text, "%s %.16g\n", name, value);
}

void append_stats(std::string& text, const wick::Stats& stats) {
  append_value(text, "wick_calls_total", "Calls of the compiled model.", stats.calls);
  append_value(text, "wick_graph_runs_total", "Graphs run.", stats.graph_runs);
  append_value(text, "wick_reference_runs_total", "Graph runs that LibTorch computed.", stats.reference_runs);
  append_value(text, "wick_compiles_total", "Graphs compiled, recompiles included.", stats.compiles);
  append_value(text, "wick_recompiles_total", "Compiles caused by a failed guard.", stats.recompiles);
  append_value(text, "wick_failed_compiles_total", "Compiles that failed.", stats.failed_compiles);
  append_value(text, "wick_graph_breaks_total", "Flushes that host code forced.", stats.graph_breaks);
  append_value(text, "wick_compiled_ops_total", "Operator calls served by a compiled graph.", stats.compiled_ops);
  append_value(text, "wick_fallback_ops_total", "Operator calls that wick declined.", stats.fallback_ops);
  append_value(text, "wick_kernel_launches_total", "Generated kernels run.", stats.kernel_launches);
  append_value(text, "wick_compile_seconds_total", "Time spent compiling.",
               std::chrono::duration<double>(stats.compile_time).count());
  append_value(text, "wick_memory_bytes", "Memory that wick holds.", stats.memory_bytes);
}

}  // namespace

void Metrics::count_response(int status) {
  const std::scoped_lock lock(mutex_);
  ++responses_[status];
}

void Metrics::count_answer(size_t units, std::chrono::duration<double> time) {
  const std::scoped_lock lock(mutex_);
  ++answered_;
  units_ += units;
  seconds_ += time.count();
  for (size_t i = 0; i < at_most_.size(); ++i) at_most_[i] += time.count() <= kBucketSeconds[i] ? 1 : 0;
}

std::string Metrics::text(const Service& service) const {
  std::string text;
  if (const std::optional<wick::Stats> stats = service.stats()) append_stats(text, *stats);
  const std::scoped_lock lock(mutex_);
  append_responses(text);
  const Service::Traits& traits = service.traits;
  append_durations(text, absl::StrCat(traits.work, "_duration_seconds"));
  append_value(text, absl::StrCat(traits.work, "_", traits.units, "_total"),
               "In the answered requests, without padding.", units_);
  return text;
}

void Metrics::append_responses(std::string& text) const {
  constexpr std::string_view kName = "http_responses_total";
  append_header(text, kName, "counter", "Responses, by status code.");
  for (const auto& [status, count] : responses_) absl::StrAppend(&text, kName, "{code=\"", status, "\"} ", count, "\n");
}

void Metrics::append_durations(std::string& text, std::string_view name) const {
  append_header(text, name, "histogram", "Time from a good request's body to its answer, waiting included.");
  for (size_t i = 0; i < at_most_.size(); ++i) {
    absl::StrAppend(&text, name, "_bucket{le=\"", kBucketSeconds[i], "\"} ", at_most_[i], "\n");
  }
  absl::StrAppend(&text, name, "_bucket{le=\"+Inf\"} ", answered_, "\n");
  absl::StrAppendFormat(&text, "%s_sum %.16g\n%s_count %d\n", name, seconds_, name, answered_);
}

}  // namespace server
