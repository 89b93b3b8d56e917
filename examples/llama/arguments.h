#pragma once

#include <wick/precision.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>

namespace llama {

struct Arguments {
  std::filesystem::path model;
  std::string prompt = "Why is the sky blue?";
  bool is_raw = false;  ///< The prompt is a text to continue, and not a message to answer.
  int tokens = 100;
  int threads = 0;  ///< 0 keeps LibTorch's default.
  double temperature = 0.3;
  int top_k = 40;
  uint64_t seed = 0;
  wick::Precision precision = wick::Precision::Exact;
  std::string dtype = "f32";
  bool eager = false;
};

/// The arguments, or the exit status if help or a usage error was printed.
std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv);

}  // namespace llama
