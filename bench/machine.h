#pragma once

#include <map>
#include <string>

namespace wick::bench {

struct Machine {
  std::string cpu;
  int threads = 1;
  std::map<std::string, std::string> versions{};
};

/// Sets up the allocator and LibTorch for timing, and describes what the figures will come from.
Machine prepare_machine(int threads);

}  // namespace wick::bench
