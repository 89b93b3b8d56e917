#include "text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

namespace wick_bench {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;

std::string duration(double seconds) {
  if (seconds < 1e-3) return absl::StrFormat("%.1f us", seconds * 1e6);
  return seconds < 1 ? absl::StrFormat("%.2f ms", seconds * 1e3) : absl::StrFormat("%.2f s", seconds);
}

std::string counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

void append_samples(std::string& text, const std::vector<SampleTimes>& samples) {
  const auto is_like_first = [&](const SampleTimes& sample) { return sample.inputs == samples.front().inputs; };
  if (std::ranges::all_of(samples, is_like_first)) return StrAppend(&text, "Inputs: ", samples.front().inputs, "\n");
  StrAppendFormat(&text, "\n%11s %11s %9s  %s\n", "eager p50", "wick p50", "speed-up", "inputs");
  for (const auto& [inputs, eager, wick] : samples) {
    StrAppendFormat(&text, "%11s %11s %8.2fx  %s\n", duration(eager.p50), duration(wick.p50), eager.p50 / wick.p50,
                    inputs);
  }
}

void append_verdict(std::string& text, const Arguments& args, const Measurement& measurement) {
  const Difference& difference = measurement.difference;
  StrAppendFormat(&text, "Largest difference  %.2g (relative: %.2g)\n", difference.largest, difference.relative);
  const bool is_rounded = precision_of(args) != wick::Precision::Exact;
  if (is_rounded || measurement.is_quantised) StrAppendFormat(&text, "Least cosine        %.6f\n", difference.cosine);
  std::string match = "match";
  if (measurement.is_quantised && !args.tolerance)
    match = "match, within the noise of the model's quantised activations";
  if (is_rounded && !args.tolerance) match = "are those of " + args.precision + ". Set a limit with --tolerance.";
  StrAppend(&text, "Results             ", difference.mismatch.empty() ? match : "DIFFER. " + difference.mismatch + ".",
            "\n");
  if (difference.has_nan) text += "Eager's results have NaNs. For a better check, give inputs with realistic values.\n";
}

void append_events(std::string& text, std::string_view title, std::vector<wick::Event> events, int64_t calls) {
  if (events.empty()) return;
  StrAppend(&text, "\n", title, ", in ", counted(calls, "call"), ":\n");
  std::ranges::stable_sort(events, std::greater(),
                           [](const wick::Event& event) { return std::pair(event.time, event.count); });
  for (const wick::Event& event : events) {
    const double seconds = std::chrono::duration<double>(event.time).count();
    StrAppendFormat(&text, "%7dx %s.%s\n", event.count, event.what,
                    seconds > 0 ? " It took " + duration(seconds) + " in all." : "");
    if (!event.hint.empty()) StrAppendFormat(&text, "%9s%s\n", "", event.hint);
  }
}

}  // namespace

std::string summary_text(const Arguments& args, const Measurement& measurement) {
  std::string text =
      absl::StrCat(args.model.string(), ": ", args.method, ", ", counted(measurement.threads, "thread"), ", ",
                   counted(measurement.runs, "timed call"), args.freeze ? ", frozen weights\n" : "\n");
  append_samples(text, measurement.samples);
  StrAppendFormat(&text, "\n%-6s %11s %11s\n", "", "p50", "p99");
  for (const auto& [name, latency] : {std::pair{"eager", measurement.eager}, {"wick", measurement.wick}}) {
    StrAppendFormat(&text, "%-6s %11s %11s\n", name, duration(latency.p50), duration(latency.p99));
  }
  StrAppendFormat(&text, "\nSpeed-up            %.2fx\n", measurement.speedup);
  StrAppendFormat(&text, "Compile time        %s, in %s\n",
                  duration(std::chrono::duration<double>(measurement.stats.compile_time).count()),
                  counted(measurement.stats.compiles, "compile"));
  append_verdict(text, args, measurement);
  return text;
}

std::string events_text(const Measurement& measurement) {
  const wick::Report& report = measurement.report;
  std::string text = report.breaks.empty() && report.fallbacks.empty() ? "\nNo graph breaks and no fallbacks.\n" : "";
  append_events(text, "Graph breaks", report.breaks, measurement.stats.calls);
  append_events(text, "Fallbacks", report.fallbacks, measurement.stats.calls);
  append_events(text, "Notes", report.notes, measurement.stats.calls);
  return text;
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, [](char c) { return c != '\n' && absl::ascii_iscntrl(c); }, '?');
  return result;
}

}  // namespace wick_bench
