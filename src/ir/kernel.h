// The loop IR: one fused kernel as a flat list of instructions in SSA form, with loops as brackets.
//
// At most one open loop is a vector loop. A value that depends on its variable is varying, and any other is the
// same in all lanes. A reduction is three instructions: its own Op starts an accumulator before the loops,
// Accumulate adds to it, and Finish reads it afterwards.
#pragma once

#include <string>
#include <vector>

#include "ir/dag.h"
#include "symbolic/polynomial.h"

namespace wick::ir {

using InstructionId = int32_t;

/// Flags in the `immediate` of a Loop.
constexpr int64_t kVectorLoop = 1;
constexpr int64_t kSharedLoop = 2;  // Its iterations are divided among threads.

/// As a Node, except that operands are instructions, the `immediate` of an access is a pointer argument, the `index`
/// of a Loop is its variable, and the `immediate` of a reduction says whether it runs across lanes.
struct Instruction {
  Op op;
  Dtype dtype = Dtype::I64;
  std::array<InstructionId, 3> operands{kNoNode, kNoNode, kNoNode};
  int64_t immediate = 0;
  Size index{};
  bool is_varying = false;

  [[nodiscard]] InstructionId data_offset() const { return operands[op == Op::Store ? 1 : 0]; }
};

/// A kernel takes one array of 64-bit arguments: which share of the work to do, the number of shares, its pointers,
/// and then the values of its symbols.
struct Kernel {
  static constexpr int kShareArgument = 0;
  static constexpr int kShareCountArgument = 1;
  static constexpr int kFirstPointerArgument = 2;

  std::vector<Instruction> instructions;
  int pointer_count = 0;
  std::vector<const Atom*> symbols;

  /// The EndLoop of a Loop.
  [[nodiscard]] InstructionId end_of(InstructionId loop) const;
  [[nodiscard]] int symbol_number(const Atom& symbol) const;
};

}  // namespace wick::ir
