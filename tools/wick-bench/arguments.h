#pragma once

#include <wick/precision.h>

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace wick_bench {

struct Arguments {
  std::filesystem::path model;
  std::vector<std::string> inputs;
  std::string method = "forward";
  int threads = 0;  ///< 0 keeps LibTorch's default.
  bool freeze = false;
  std::string precision = "exact";
  int runs = 100;
  int samples = 8;
  uint64_t seed = 0;
  std::optional<double> tolerance;  ///< By default it depends on the dtype.
  bool json = false;
  std::filesystem::path html;
};

wick::Precision precision_of(const Arguments& args);

/// Returns nothing if it printed the help or the version. Throws UserError.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv, std::ostream& out);

}  // namespace wick_bench
