#pragma once

#include <filesystem>
#include <string>
#include <variant>

namespace gpt2 {

struct Arguments {
  std::filesystem::path model;
  std::string prompt = "Once upon a time, in a small village,";
  int tokens = 40;
  int threads = 0;  ///< 0 keeps LibTorch's default.
  bool prints_ids = false;
};

/// The arguments, or the exit status if help or a usage error was printed.
std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv);

}  // namespace gpt2
