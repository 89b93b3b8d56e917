// A vector loop over integers of one or two bytes can fill its registers with them, instead of giving each 32 bits.
//
// The low bytes of a sum, a product or a bitwise result depend on the operands' low bytes alone. A comparison needs
// the whole value, so it is allowed only where its operands are known to fit.
#pragma once

#include <optional>
#include <vector>

#include "ir/kernel.h"

namespace wick::x86 {

class NarrowLoop {
 public:
  /// Empty if the loop has work that needs full lanes.
  static std::optional<NarrowLoop> find(const ir::Kernel& kernel, ir::InstructionId loop);

  [[nodiscard]] int element_bytes() const { return bytes_; }
  /// The type that an instruction takes its operands' lanes for: u8, i8 or i16.
  [[nodiscard]] Dtype kind(ir::InstructionId id) const {
    if (bytes_ == 2) return Dtype::I16;
    return (orders_[id] & kSigned) != 0 ? Dtype::I8 : Dtype::U8;
  }

 private:
  /// The ways of reading a lane that give the whole value.
  using Fit = uint8_t;
  static constexpr Fit kSigned = 1;
  static constexpr Fit kUnsigned = 2;

  NarrowLoop(const ir::Kernel& kernel, int bytes) : kernel_(&kernel), bytes_(bytes) {}

  void note(const ir::Instruction& instruction);
  [[nodiscard]] Fit fit_of(const ir::Instruction& instruction) const;
  [[nodiscard]] Fit fit_of_range(int64_t low, int64_t high) const;
  [[nodiscard]] bool allows(ir::InstructionId id, const Atom* variable) const;

  const ir::Kernel* kernel_;
  int bytes_;
  std::vector<Fit> fits_;    // By instruction, of its value.
  std::vector<Fit> orders_;  // By instruction, of the values that it compares.
};

}  // namespace wick::x86
