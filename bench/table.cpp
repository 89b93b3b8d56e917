#include "table.h"

#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>

namespace wick::bench {
namespace {

using Cells = std::vector<std::string>;

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

/// At least three significant digits, for values from 1 up.
std::string number(double value) { return fixed(value, value < 10 ? 2 : static_cast<int>(value < 100)); }
std::string microseconds(double seconds) { return number(seconds * 1e6); }
std::string milliseconds(double seconds) { return number(seconds * 1e3); }
std::string percent(double share) { return fixed(share * 100, share < 0.0995 ? 1 : 0) + "%"; }
std::string kibibytes(std::optional<int64_t> bytes) { return bytes ? number(static_cast<double>(*bytes) / 1024) : "-"; }
std::string times(double ratio) { return number(ratio) + "x"; }

/// The widths are fixed so that each workload can be printed as soon as it is measured.
void print_row(std::string_view label, const Cells& cells, const std::string& note = "") {
  std::cout << "  " << std::left << std::setw(24) << label << std::right;
  for (const std::string& cell : cells) std::cout << std::setw(11) << cell;
  std::cout << (note.empty() ? "" : "  ") << note << '\n' << std::flush;
}

std::string join(const Cells& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() || part.empty() ? "" : "; ") + part;
  return text;
}

std::string notes(const Profile& profile) {
  Cells parts{profile.note};
  if (profile.wick) {
    const WickCall& call = *profile.wick;
    parts.push_back("kernels " + std::to_string(call.kernels) + ", breaks " + std::to_string(call.breaks) +
                    ", fallbacks " + std::to_string(call.fallbacks));
    if (call.reference_runs > 0) parts.emplace_back("on the reference backend");
    if (call.graph_runs == 0 && call.fallbacks == 0) parts.emplace_back("untraced");
  }
  if (profile.binding_seconds) parts.push_back("less " + microseconds(*profile.binding_seconds) + " us of binding");
  return join(parts);
}

std::string speedup(const Result* baseline, const Result& result) {
  return baseline != nullptr ? times(baseline->timing.median / result.timing.median) : "-";
}

void print_result(const Comparison& comparison, const Result& result) {
  const Profile& profile = result.profile;
  print_row(
      result.contender,
      {microseconds(result.timing.median), percent(result.timing.spread), speedup(comparison.find(kEager), result),
       speedup(comparison.best_peer(), result), percent(comparison.limit_seconds() / result.timing.median),
       result.contender == kEager ? "-" : milliseconds(profile.compile_seconds), kibibytes(profile.peak_bytes),
       kibibytes(profile.kept_bytes)},
      notes(profile));
}

void print_sweep_row(const SweepRow& row) {
  Cells cells;
  Cells remarks{row.fell_back() ? "fell back" : ""};
  for (const SweepCell& cell : row.cells) {
    if (cell.failure.empty()) {
      cells.insert(cells.end(),
                   {microseconds(cell.eager.median), microseconds(cell.wick.median), fixed(cell.slowdown(), 2)});
    } else {
      cells.insert(cells.end(), 3, "-");
      remarks.push_back("FAILED: " + cell.failure);
    }
  }
  print_row(row.name + " " + row.dtype, cells, join(remarks));
}

void print_sweep_totals(const std::vector<SweepRow>& rows) {
  const auto slow = [](const SweepRow& row) { return !row.failed() && row.slowdown() > kSweepAllowance; };
  Cells fell_back;
  for (const SweepRow& row : rows) {
    if (row.fell_back()) fell_back.push_back(row.name + " " + row.dtype);
  }
  std::cout << '\n'
            << rows.size() << " operators: " << std::ranges::count_if(rows, slow) << " more than "
            << percent(kSweepAllowance - 1) << " slower than eager, " << std::ranges::count_if(rows, &SweepRow::failed)
            << " failed, " << fell_back.size() << " fell back" << (fell_back.empty() ? "" : ": ") << join(fell_back)
            << '\n';
}

}  // namespace

void print(const Machine& machine) {
  Cells versions;
  for (const auto& [name, version] : machine.versions) versions.push_back(std::string(name).append(" ") + version);
  std::cout << machine.cpu << ", " << machine.threads << (machine.threads == 1 ? " thread\n" : " threads\n")
            << join(versions) << '\n'
            << std::flush;
}

void print(const std::vector<Startup>& startups) {
  std::cout << "\nThe process's first compile, of an unrelated function\n";
  print_row("", {"ms"});
  for (const Startup& startup : startups) {
    if (!startup.failure.empty()) {
      print_row(startup.contender, {}, "FAILED: " + startup.failure);
    } else if (startup.contender != kEager) {
      print_row(startup.contender, {milliseconds(startup.seconds)}, startup.version);
    }
  }
}

void print(const Comparison& comparison) {
  const auto bytes = static_cast<double>(comparison.work.bytes_read + comparison.work.bytes_written);
  std::cout << '\n'
            << comparison.workload.name << ": limit " << microseconds(comparison.limit_seconds()) << " us ("
            << number(bytes / 1024) << " KiB at " << number(bytes / comparison.traffic_seconds / 1e9) << " GB/s, "
            << number(comparison.work.flops / 1e6) << " MFLOP at " << number(comparison.peak_flops / 1e9)
            << " GFLOP/s)\n";
  print_row("", {"us", "spread", "vs eager", "vs peers", "of limit", "compile ms", "peak KiB", "kept KiB"});
  for (const Result& result : comparison.results) {
    if (result.failure.empty()) {
      print_result(comparison, result);
    } else {
      print_row(result.contender, {}, "FAILED: " + result.failure);
    }
  }
}

void print(const std::vector<Summary>& summaries) {
  std::string_view group;
  for (const Summary& summary : summaries) {
    if (group != group_name(summary.group)) {
      group = group_name(summary.group);
      std::cout << "\nGeometric means: " << group << '\n';
      print_row("", {"workloads", "vs eager", "worst", "vs peers", "worst"});
    }
    print_row(summary.contender, {std::to_string(summary.workloads), times(summary.over_eager.geometric_mean),
                                  times(summary.over_eager.worst), times(summary.over_best_peer.geometric_mean),
                                  times(summary.over_best_peer.worst)});
  }
}

void print(const std::vector<SweepRow>& rows, size_t count) {
  std::cout << "\nSingle operators, worst first\n";
  print_row("", {"contiguous", "", "", "transposed"});
  print_row("", {"eager us", "wick us", "wick/eager", "eager us", "wick us", "wick/eager"});
  for (size_t i = 0; i < std::min(count, rows.size()); ++i) print_sweep_row(rows[i]);
  print_sweep_totals(rows);
}

}  // namespace wick::bench
