#include "x86/liveness.h"

#include <algorithm>

#include "x86/vector_emitter.h"

namespace wick::x86 {

using ir::Instruction;
using ir::InstructionId;
using ir::Op;

bool is_renaming(const ir::Kernel& kernel, const Instruction& instruction) {
  if (instruction.op != Op::Cast) return instruction.op == Op::Bitcast;
  const Dtype from = kernel.instructions[instruction.operands[0]].dtype;
  return instruction.dtype == Dtype::I32 && is_integer(from) && bytes_of(from) < 4;
}

Liveness::Liveness(const ir::Kernel& kernel) : kernel_(kernel), last_use_(kernel.instructions.size()) {
  std::vector<std::pair<InstructionId, InstructionId>> loops;
  for (InstructionId id = 0; id < std::ssize(kernel.instructions); ++id) {
    const Instruction& instruction = kernel.instructions[id];
    const bool shares = is_renaming(kernel, instruction) || instruction.op == Op::Finish;
    owner_.push_back(shares ? owner_[instruction.operands[0]] : id);
    last_use_[id] = id;
    if (instruction.op == Op::Loop) loops.emplace_back(id, kernel.end_of(id));
    if (instruction.op == Op::EndLoop) loops.pop_back();
    for (const InstructionId operand : instruction.operands) {
      if (operand == ir::kNoNode) continue;
      // A value that is used in a loop which it precedes lives to the end of that loop.
      const InstructionId owner = owner_[operand];
      const auto entered = std::ranges::find_if(loops, [&](const auto& loop) { return loop.first > owner; });
      last_use_[owner] = std::max(last_use_[owner], entered == loops.end() ? id : entered->second);
    }
  }
}

int Liveness::peak_registers(InstructionId loop) const {
  const InstructionId end = kernel_.end_of(loop);
  std::vector<int> freed(end - loop + 1);
  int live = 0;
  int peak = 1;
  for (InstructionId id = loop + 1; id < end; ++id) {
    live -= freed[id - loop];
    if (!kernel_.instructions[id].is_varying || last_use_[id] == id) continue;
    const int registers = parts_of(kernel_.instructions[id].dtype);
    live += registers;
    freed[last_use_[id] - loop] += registers;
    peak = std::max(peak, live);
  }
  return peak;
}

std::vector<InstructionId> Liveness::invariants(InstructionId loop) const {
  std::vector<InstructionId> found;
  const InstructionId end = kernel_.end_of(loop);
  for (InstructionId id = loop + 1; id < end; ++id) {
    for (const InstructionId operand : kernel_.instructions[id].operands) {
      if (operand == ir::kNoNode || operand > loop || std::ranges::find(found, operand) != found.end()) continue;
      const Op op = kernel_.instructions[operand].op;
      if (op != Op::Constant && !is_reduction(op)) found.push_back(operand);
    }
  }
  return found;
}

}  // namespace wick::x86
