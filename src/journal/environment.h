// What a compiled function finds when it is made: the CPU, and the WICK_* variables.
#pragma once

#include <bitset>

#include "ir/passes.h"
#include "target/target.h"

namespace wick::detail {

enum class Topic : uint8_t { Recompiles, Breaks, Guards, Graphs, Program, Schedule, Ir, Asm };

struct Environment {
  [[nodiscard]] bool logs(Topic topic) const { return topics[static_cast<size_t>(topic)]; }

  std::bitset<8> topics;
  Target target;
  bool names_isa = false;  // Whether WICK_ISA has lowered that from the CPU's own.
  ir::PassSet skipped;
  bool is_disabled = false;
  bool writes_perf_map = false;
  bool validates_assembly = false;  // Assembles each kernel for every instruction set, with asmjit checking it.
};

}  // namespace wick::detail
