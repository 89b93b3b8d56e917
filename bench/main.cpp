#include <c10/core/InferenceMode.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "field.h"
#include "headline.h"
#include "json.h"
#include "machine.h"
#include "settings.h"
#include "summary.h"
#include "sweep.h"
#include "table.h"

namespace wick::bench {
namespace {

constexpr size_t kWorstRows = 10;

/// A peer's failure is only reported: it is no fault of this project's.
template <class Outcome>
bool failed_locally(const Outcome& outcome) {
  return !outcome.failure.empty() && !is_peer(outcome.contender);
}

std::vector<CatalogEntry> chosen_workloads(const Settings& settings) {
  if (!settings.exported.empty()) return exported_workloads(settings.exported);
  std::vector<CatalogEntry> entries(settings.workloads.size());
  std::ranges::transform(settings.workloads, entries.begin(), find_workload);
  return entries;
}

bool run_workloads(const Settings& settings, const Machine& machine, std::ofstream& json) {
  const std::vector<CatalogEntry> entries = chosen_workloads(settings);
  Field field(settings.contenders, settings.peers, settings.threads);
  print(field.startups());
  bool failed = std::ranges::any_of(field.startups(), failed_locally<Startup>);
  std::vector<Comparison> comparisons;
  for (const CatalogEntry& entry : entries) {
    const Comparison& comparison = comparisons.emplace_back(field.compare(entry, settings.schedule));
    print(comparison);
    failed = failed || std::ranges::any_of(comparison.results, failed_locally<Result>);
  }
  print(summarise(field.startups(), comparisons));
  if (json.is_open()) write_json(json, machine, field.startups(), comparisons);
  return !failed;
}

bool run_sweep(const Settings& settings, const Machine& machine, std::ofstream& json) {
  const std::vector<SweepRow> rows = sweep(settings.dtypes, settings.filter, settings.schedule);
  if (rows.empty()) throw std::invalid_argument("no operator matches --filter in these dtypes");
  print(rows, settings.all ? rows.size() : kWorstRows);
  if (json.is_open()) write_json(json, machine, rows);
  return std::ranges::none_of(rows, &SweepRow::failed);
}

bool run_loop(const Settings& settings) {
  Field field(settings.contenders, settings.peers, settings.threads);
  const Startup& startup = field.startups().front();
  if (!startup.failure.empty()) throw std::runtime_error(startup.failure);
  const auto contender = field.make(startup.contender, instantiate(find_workload(settings.workloads.front())));
  std::cout << contender->round(settings.loop_seconds) * 1e6 << " us a call\n";
  return true;
}

bool run(const Settings& settings) {
  std::ofstream json;  // Opened first, so that a bad path does not cost a whole run.
  if (!settings.json.empty()) json.open(settings.json);
  if (!json) throw std::runtime_error("cannot write " + settings.json);
  const c10::InferenceMode inference;
  const Machine machine = prepare_machine(settings.threads);
  print(machine);
  if (settings.loop_seconds > 0) return run_loop(settings);
  const bool passed = settings.sweep ? run_sweep(settings, machine, json) : run_workloads(settings, machine, json);
  if (json.is_open() && !json.flush()) throw std::runtime_error("cannot write " + settings.json);
  return passed;
}

}  // namespace
}  // namespace wick::bench

int main(int argc, char** argv) {
  const auto parsed = wick::bench::parse_command_line(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  try {
    return wick::bench::run(std::get<wick::bench::Settings>(parsed)) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    std::cerr << "wick_benchmark: " << wick::bench::headline(error) << '\n';
    return EXIT_FAILURE;
  }
}
