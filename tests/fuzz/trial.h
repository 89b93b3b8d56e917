// Runs a program in eager and under wick, and compares.
#pragma once

#include "program.h"
#include "script.h"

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

void prepare_libtorch();

std::optional<Fault> run_trial(const Program& program, Totals& totals);

/// The script of each call. It runs eager only.
std::vector<Script> scripts_of(const Program& program);

}  // namespace wick::fuzz
