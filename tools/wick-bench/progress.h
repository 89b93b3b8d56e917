#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace wick_bench {

/// A bar on one line of a terminal, which it clears at the end.
class Progress {
 public:
  /// Shows nothing if `terminal` is null.
  explicit Progress(std::ostream* terminal) : terminal_(terminal) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::string_view stage, int64_t done, int64_t total);

 private:
  std::ostream* terminal_;
  std::string line_;
};

}  // namespace wick_bench
