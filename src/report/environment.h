// The WICK_* environment variables. Each compiled function reads them when it is made.
#pragma once

#include <bitset>

#include "x86/isa.h"

namespace wick::detail {

enum class Topic : uint8_t { Recompiles, Breaks, Guards, Graphs, Ir, Asm };

struct Environment {
  /// Throws Error if a variable has a value that it cannot have.
  static Environment read();

  [[nodiscard]] bool logs(Topic topic) const { return topics[static_cast<size_t>(topic)]; }

  std::bitset<6> topics;
  x86::Isa isa = x86::Isa::None;
  bool is_disabled = false;
  bool writes_perf_map = false;
  bool validates_assembly = false;  // Assembles each kernel for every instruction set, with asmjit checking it.
};

}  // namespace wick::detail
