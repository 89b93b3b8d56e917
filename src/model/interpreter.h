// Runs bytecode one instruction at a time, through the dispatcher.
#pragma once

#include "model/bytecode.h"

namespace wick::detail {

/// The state of one call.
class Frame {
 public:
  explicit Frame(const Bytecode& code) : code_(code), slots_(code.slot_count) {}

  c10::IValue& value(Ref ref) { return slots_[code_.values[ref].slot]; }
  const c10::IValue& operator[](Ref ref) const {
    return is_constant(ref) ? code_.constants[~ref] : slots_[code_.values[ref].slot];
  }
  /// Gives an instruction its results from the stack, which it empties, and drops what is no longer needed.
  void retire(const Instruction& instruction, Stack& results);

  absl::InlinedVector<int64_t, 16> variables;  // Of the declared sizes.

 private:
  const Bytecode& code_;
  absl::InlinedVector<c10::IValue, 16> slots_;
};

/// Makes a tensor or a real of a number where the schema wants one, as Python does. Throws Error for any other
/// mismatch.
void fit_to_schema(const c10::FunctionSchema& schema, size_t position, c10::IValue& argument);

/// Calls an operator in the modes that its model has set.
void call_in_modes(const c10::OperatorHandle& op, const ModelModes& modes, Stack& stack);

/// Replaces the operands on the stack by the results.
void compute(const Instruction& instruction, Stack& stack);

/// The position that follows an instruction, whose operands are on the stack.
int32_t successor(const Instruction& instruction, int32_t position, const Stack& operands);

/// Runs the instruction at a position, and returns the next position.
int32_t step(const Bytecode& code, int32_t position, Frame& frame, Stack& scratch);

}  // namespace wick::detail
