#include "json.h"

#include <nlohmann/json.hpp>

namespace wick_bench {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Latency& latency) { return {{"p50_ms", latency.p50 * 1e3}, {"p99_ms", latency.p99 * 1e3}}; }

Json json_of(const SampleTimes& sample) {
  return {{"inputs", sample.inputs}, {"eager", json_of(sample.eager)}, {"wick", json_of(sample.wick)}};
}

Json json_of(const wick::Event& event) {
  return {{"what", event.what},
          {"hint", event.hint},
          {"count", event.count},
          {"ms", std::chrono::duration<double, std::milli>(event.time).count()}};
}

template <class T>
Json json_of(const std::vector<T>& items) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(json_of(item));
  return array;
}

}  // namespace

std::string to_json(const Arguments& args, const Measurement& measurement) {
  const Difference& difference = measurement.difference;
  const Json json{
      {"model", args.model.string()},
      {"method", args.method},
      {"threads", measurement.threads},
      {"freeze", args.freeze},
      {"precision", args.precision},
      {"runs", measurement.runs},
      {"eager", json_of(measurement.eager)},
      {"wick", json_of(measurement.wick)},
      {"speedup", measurement.speedup},
      {"samples", json_of(measurement.samples)},
      {"compiles", measurement.stats.compiles},
      {"compile_ms", std::chrono::duration<double, std::milli>(measurement.stats.compile_time).count()},
      {"match", difference.mismatch.empty()},
      {"mismatch", difference.mismatch.empty() ? Json() : Json(difference.mismatch)},
      {"largest_difference", difference.largest},
      {"relative_difference", difference.relative},
      {"cosine", difference.cosine},
      {"eager_has_nan", difference.has_nan},
      {"calls", measurement.stats.calls},
      {"breaks", json_of(measurement.report.breaks)},
      {"fallbacks", json_of(measurement.report.fallbacks)},
      {"recompiles", json_of(measurement.report.recompiles)},
      {"notes", json_of(measurement.report.notes)},
  };
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace wick_bench
