#pragma once

#include <wick/precision.h>

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace minilm {

struct Arguments {
  std::filesystem::path model;
  std::vector<std::string> sentences;  ///< From the command line, a file or the built-in list. Never empty.
  std::filesystem::path json;          ///< Empty if no embeddings are to be written.
  int threads = 0;                     ///< 0 keeps LibTorch's default.
  int batch_size = 32;
  int runs = 15;
  wick::Precision precision = wick::Precision::Exact;
};

/// The arguments, or the exit status if help or a usage error was printed.
std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv);

}  // namespace minilm
