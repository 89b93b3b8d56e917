#pragma once

#include <wick/report.h>

#include <iosfwd>
#include <string>
#include <vector>

#include "arguments.h"
#include "difference.h"

namespace wick_bench {

/// In seconds.
struct Latency {
  double p50 = 0;
  double p99 = 0;
};

struct SampleTimes {
  std::string inputs;
  Latency eager;
  Latency wick;
};

struct Measurement {
  int threads = 0;
  int runs = 0;
  Latency eager;
  Latency wick;
  std::vector<SampleTimes> samples;
  double speedup = 0;  ///< Of the sum of the samples' medians.
  Difference difference;
  bool is_quantised = false;  ///< Whether the model rounds its own activations.
  wick::Stats stats;
  wick::Report report;
  wick::Report profile;  ///< Only for --html.
};

/// Shows its progress on `terminal`, unless that is null. Throws UserError or WickFailure.
Measurement measure(const Arguments& args, std::ostream* terminal);

}  // namespace wick_bench
