// What running programs has shown.
#pragma once

#include <cstdint>
#include <string>

namespace wick::fuzz {

struct Totals {
  int64_t calls = 0;
  int64_t compiles = 0;
  int64_t compiled_operators = 0;
  int64_t declined_operators = 0;
  // Compared elements.
  int64_t exact = 0;
  int64_t bounded = 0;
  int64_t undefined = 0;
};

struct Fault {
  std::string kind;  // Stays the same while the program shrinks.
  std::string detail;
};

}  // namespace wick::fuzz
