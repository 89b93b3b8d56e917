#include "json.h"

#include <nlohmann/json.hpp>
#include <ostream>

#include "summary.h"

namespace wick::bench {

using Json = nlohmann::json;

// nlohmann finds these by argument-dependent lookup, so they cannot move to an anonymous namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Machine, cpu, threads, versions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Timing, median, spread, rounds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Work, flops, bytes_read, bytes_written, weight_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(WickCall, kernels, breaks, fallbacks, graph_runs, reference_runs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Startup, contender, seconds, version, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Speedup, geometric_mean, worst)

namespace {

Json describe(const Result& result, double limit_seconds) {
  if (!result.failure.empty()) return {{"failure", result.failure}};
  const Profile& profile = result.profile;
  Json json{{"seconds", result.timing},
            {"share_of_limit", limit_seconds / result.timing.median},
            {"compile_seconds", profile.compile_seconds},
            {"error", profile.error}};
  if (profile.peak_bytes) json["peak_bytes"] = *profile.peak_bytes;
  if (profile.kept_bytes) json["kept_bytes"] = *profile.kept_bytes;
  if (profile.wick) json["per_call"] = *profile.wick;
  if (profile.binding_seconds) json["binding_seconds"] = *profile.binding_seconds;
  if (!profile.note.empty()) json["note"] = profile.note;
  return json;
}

Json describe(const Comparison& comparison) {
  Json results = Json::object();
  for (const Result& result : comparison.results) {
    results[result.contender] = describe(result, comparison.limit_seconds());
  }
  return {{"name", comparison.workload.name},
          {"group", group_name(comparison.workload.group)},
          {"work", comparison.work},
          {"peak_flops", comparison.peak_flops},
          {"traffic_seconds", comparison.traffic_seconds},
          {"limit_seconds", comparison.limit_seconds()},
          {"results", results}};
}

Json describe(const Summary& summary) {
  return {{"group", group_name(summary.group)},
          {"contender", summary.contender},
          {"workloads", summary.workloads},
          {"over_eager", summary.over_eager},
          {"over_best_peer", summary.over_best_peer}};
}

Json describe(const SweepCell& cell) {
  if (!cell.failure.empty()) return {{"failure", cell.failure}};
  return {{"eager", cell.eager}, {"wick", cell.wick}, {"slowdown", cell.slowdown()}, {"fell_back", cell.fell_back}};
}

Json describe(const SweepRow& row) {
  return {{"name", row.name},
          {"dtype", row.dtype},
          {"contiguous", describe(row.cells[0])},
          {"transposed", describe(row.cells[1])}};
}

template <class T>
Json describe_each(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(describe(item));
  return list;
}

}  // namespace

void write_json(std::ostream& out, const Machine& machine, const std::vector<Startup>& startups,
                const std::vector<Comparison>& comparisons) {
  const Json json{{"machine", machine},
                  {"startup", startups},
                  {"workloads", describe_each(comparisons)},
                  {"summary", describe_each(summarise(startups, comparisons))}};
  out << json.dump(2) << '\n';
}

void write_json(std::ostream& out, const Machine& machine, const std::vector<SweepRow>& rows) {
  out << Json{{"machine", machine}, {"operators", describe_each(rows)}}.dump(2) << '\n';
}

}  // namespace wick::bench
