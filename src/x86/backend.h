// All that the rest of wick asks of an instruction set.
#pragma once

#include <string>
#include <vector>

#include "ir/kernel.h"
#include "target/tiles.h"

namespace wick::x86 {

struct AssembleOptions {
  Isa isa;
  bool validate = false;           // Has asmjit check every instruction.
  std::string* listing = nullptr;  // Receives the assembly.
};

/// Machine code that can run at any address.
std::vector<uint8_t> assemble(const ir::Kernel& kernel, const AssembleOptions& options);

/// Generated once for each target and coding. Throws std::runtime_error if the system denies executable memory.
const Tiles& tiles_for(const Target& target, Coding coding);

}  // namespace wick::x86
