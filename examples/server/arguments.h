#pragma once

#include <wick/precision.h>

#include <filesystem>
#include <optional>
#include <string>
#include <variant>

namespace server {

struct Arguments {
  std::filesystem::path model;
  std::string host = "127.0.0.1";
  int port = 8080;
  int connections = 1000;
  int stop_seconds = 10;
  int workers = 0;  ///< 0 fills the cores.
  int threads = 1;
  std::optional<double> batch_wait_ms;
  int64_t batch_rows = 32;
  bool truncate = false;
  bool eager = false;
  wick::Precision precision = wick::Precision::Exact;
};

/// The arguments, or the exit status if help or a usage error was printed.
std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv);

}  // namespace server
