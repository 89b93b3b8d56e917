// How long the values of a kernel live, which decides how far a loop is unrolled and which registers may be
// overwritten.
#pragma once

#include <vector>

#include "ir/kernel.h"

namespace wick::x86 {

/// Whether an instruction only renames its operand's registers.
bool is_renaming(const ir::Kernel& kernel, const ir::Instruction& instruction);

class Liveness {
 public:
  explicit Liveness(const ir::Kernel& kernel);

  /// Whether nothing needs the registers of `value` after `user`, in this iteration or a later one.
  [[nodiscard]] bool dies_at(ir::InstructionId value, ir::InstructionId user) const {
    return last_use_[owner_[value]] == user;
  }
  /// The most registers that the varying values of a loop need at once.
  [[nodiscard]] int peak_registers(ir::InstructionId loop) const;
  /// The values from outside a loop that it reads, constants and accumulators aside.
  [[nodiscard]] std::vector<ir::InstructionId> invariants(ir::InstructionId loop) const;

 private:
  const ir::Kernel& kernel_;
  std::vector<ir::InstructionId> owner_;  // The instruction that made a value's registers.
  std::vector<ir::InstructionId> last_use_;
};

}  // namespace wick::x86
