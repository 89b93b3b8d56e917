// Emits a kernel's instructions other than its loops, and remembers where their values are.
#pragma once

#include <absl/container/inlined_vector.h>

#include "x86/access_emitter.h"
#include "x86/liveness.h"
#include "x86/load_groups.h"
#include "x86/narrow_loop.h"

namespace wick::x86 {

constexpr int kUsualStrips = 4;

class InstructionEmitter {
 public:
  InstructionEmitter(const ir::Kernel& kernel, const Liveness& liveness, VectorEmitter& vectors,
                     AccessEmitter& accesses);

  void emit(ir::InstructionId id);

  /// Until leave(), a varying instruction is emitted for each of these strips.
  void enter(const std::vector<Strip>& strips, const NarrowLoop* narrow) {
    strips_ = strips;
    narrow_ = narrow;
  }
  void leave() { enter({Strip{}}, nullptr); }

  /// Where a value is that does not vary. The caller may move it.
  Lanes& invariant(ir::InstructionId id) { return values_[id][0]; }

 private:
  using Instruction = ir::Instruction;
  using InstructionId = ir::InstructionId;
  using Op = ir::Op;

  [[nodiscard]] const Instruction& at(InstructionId id) const { return kernel_.instructions[id]; }
  [[nodiscard]] const Lanes& value(InstructionId id, size_t strip) const {
    return values_[id][at(id).is_varying ? strip : 0];
  }

  void emit_load_group(const LoadGroup& group);
  void emit_ordinary(InstructionId id);
  [[nodiscard]] std::optional<InstructionId> last_constant(const Instruction& instruction) const;
  [[nodiscard]] std::optional<DataOffset> data_offset(const Instruction& access, size_t strip) const;
  Lanes compute(InstructionId id, size_t strip);
  Lanes select(const Instruction& instruction, size_t strip);
  asmjit::Operand narrow_value(Dtype kind, InstructionId id, size_t strip);
  asmjit::Operand compute_narrow(InstructionId id, size_t strip);
  void accumulate_narrow(InstructionId id);
  [[nodiscard]] std::optional<int> spare_operand(InstructionId id) const;
  Lanes combine(Op reduction, Dtype dtype, const Lanes& a, const Lanes& b);
  void accumulate(const Instruction& instruction);
  Lanes finish(const Instruction& accumulator, const Lanes& total);

  const ir::Kernel& kernel_;
  const Liveness& liveness_;
  VectorEmitter& vectors_;
  AccessEmitter& accesses_;
  HashMap<InstructionId, LoadGroup> load_groups_;
  const NarrowLoop* narrow_ = nullptr;
  std::vector<Strip> strips_ = {Strip{}};
  std::vector<absl::InlinedVector<Lanes, kUsualStrips>> values_;  // One for each strip, if the value is varying.
  HashMap<InstructionId, Gp> offsets_;  // The values that accesses add to the index of every lane alike.
};

}  // namespace wick::x86
