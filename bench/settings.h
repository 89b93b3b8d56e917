#pragma once

#include <string>
#include <variant>
#include <vector>

#include "timing.h"

namespace wick::bench {

struct Settings {
  std::vector<std::string> workloads;
  std::vector<std::string> contenders;
  std::string peers;
  std::string exported;
  int threads = 1;
  Schedule schedule;
  std::string json;
  double loop_seconds = 0;

  bool sweep = false;
  std::vector<std::string> dtypes{"f32"};
  std::string filter;
  bool all = false;
};

/// The settings with their defaults filled in, or the exit status after printing help or an error.
std::variant<Settings, int> parse_command_line(int argc, char** argv);

}  // namespace wick::bench
