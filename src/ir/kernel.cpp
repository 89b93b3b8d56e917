#include "ir/kernel.h"

#include <algorithm>

namespace wick::ir {

InstructionId Kernel::end_of(InstructionId loop) const {
  int depth = 0;
  for (InstructionId id = loop;; ++id) {
    if (instructions[id].op == Op::Loop) ++depth;
    if (instructions[id].op == Op::EndLoop && --depth == 0) return id;
  }
}

int Kernel::symbol_number(const Atom& symbol) const {
  return static_cast<int>(std::ranges::find(symbols, &symbol) - symbols.begin());
}

}  // namespace wick::ir
