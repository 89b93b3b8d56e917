#include <absl/strings/str_cat.h>

#include <algorithm>

#include "ir/kernel.h"

namespace wick::ir {
namespace {

bool types_fit(const Kernel& kernel, const Instruction& instruction) {
  const auto operand = [&](int which) { return kernel.instructions[instruction.operands[which]].dtype; };
  const Dtype dtype = instruction.dtype;
  const bool is_arithmetic = dtype == arithmetic_type(dtype);
  const bool is_uniform = std::ranges::all_of(
      instruction.operands, [&](InstructionId id) { return id == kNoNode || kernel.instructions[id].dtype == dtype; });
  if (is_access(instruction.op)) {
    const InstructionId offset = instruction.data_offset();
    return (offset == kNoNode || kernel.instructions[offset].dtype == Dtype::I64) &&
           (instruction.op == Op::Load || operand(0) == dtype);
  }
  if (is_comparison(instruction.op)) return operand(0) == operand(1) && operand(0) == arithmetic_type(operand(0));
  switch (instruction.op) {
    case Op::Constant:
    case Op::Holds:
    case Op::Cast:
    case Op::Accumulate: return true;
    case Op::Bitcast: return bytes_of(operand(0)) == bytes_of(dtype);
    case Op::Select: return operand(0) == Dtype::Bool && operand(1) == dtype && operand(2) == dtype;
    case Op::Call:
      return is_arithmetic && operand(0) == dtype && operand(1) == dtype &&
             (instruction.operands[2] == kNoNode || operand(2) == Dtype::Bool);
    case Op::And:
    case Op::Or:
    case Op::Xor: return is_uniform;
    case Op::Div:
    case Op::Fma:
    case Op::Sqrt:
    case Op::Round: return is_uniform && is_arithmetic && is_float(dtype);
    default: return is_uniform && is_arithmetic;
  }
}

}  // namespace

void verify(const Kernel& kernel) {
  std::vector<InstructionId> loops;
  std::vector<bool> in_scope(kernel.instructions.size());
  VariableSet open = 0;
  VariableSet vector = 0;
  for (InstructionId id = 0; id < std::ssize(kernel.instructions); ++id) {
    const Instruction& instruction = kernel.instructions[id];
    const auto require = [&](bool condition, const char* fault) {
      if (!condition)
        throw std::logic_error(absl::StrCat("instruction ", id, " (", name_of(instruction.op), ") ", fault));
    };
    if (instruction.op == Op::Loop) {
      const bool is_vector = (instruction.immediate & kVectorLoop) != 0;
      require((open & instruction.index.variables()) == 0, "reuses an open variable");
      require(!is_vector || vector == 0, "nests vector loops");
      loops.push_back(id);
      open |= instruction.index.variables();
      if (is_vector) vector = instruction.index.variables();
    } else if (instruction.op == Op::EndLoop) {
      require(!loops.empty(), "closes no loop");
      open &= ~kernel.instructions[loops.back()].index.variables();
      vector &= open;
      std::fill(in_scope.begin() + loops.back(), in_scope.end(), false);
      loops.pop_back();
    } else {
      require((instruction.index.variables() & ~open) == 0, "uses a variable outside its loop");
      for (const InstructionId operand : instruction.operands) {
        require(operand == kNoNode || in_scope[operand], "uses a value outside its scope");
      }
      require(types_fit(kernel, instruction), "has operands of the wrong type");
      in_scope[id] = true;
    }
  }
}

}  // namespace wick::ir
