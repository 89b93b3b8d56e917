#include "x86/narrow_loop.h"

#include <algorithm>

#include "symbolic/variables.h"

namespace wick::x86 {

using ir::Instruction;
using ir::InstructionId;
using ir::Op;

std::optional<NarrowLoop> NarrowLoop::find(const ir::Kernel& kernel, InstructionId loop) {
  const InstructionId end = kernel.end_of(loop);
  int bytes = 0;
  for (const Instruction& instruction : std::span(kernel.instructions).subspan(loop, end - loop)) {
    if (is_access(instruction.op) && instruction.is_varying) bytes = std::max(bytes, bytes_of(instruction.dtype));
  }
  if (bytes != 1 && bytes != 2) return std::nullopt;
  NarrowLoop narrow(kernel, bytes);
  for (InstructionId id = 0; id < end; ++id) narrow.note(kernel.instructions[id]);
  for (InstructionId id = loop + 1; id < end; ++id) {
    if (!narrow.allows(id, as_atom(kernel.instructions[loop].index))) return std::nullopt;
  }
  return narrow;
}

void NarrowLoop::note(const Instruction& instruction) {
  const auto [a, b, c] = instruction.operands;
  fits_.push_back(fit_of(instruction));
  orders_.push_back(is_comparison(instruction.op) ? fits_[a] & fits_[b] : fits_.back());
  if (instruction.op != Op::Accumulate || kernel_->instructions[a].op < Op::Greatest) return;
  orders_.back() = orders_[a] = fits_[a] = fits_[b];
}

NarrowLoop::Fit NarrowLoop::fit_of_range(int64_t low, int64_t high) const {
  const int64_t half = bytes_ == 1 ? 0x80 : 0x8000;
  const bool is_unsigned_byte = bytes_ == 1 && low >= 0 && high < 2 * half;
  return (low >= -half && high < half ? kSigned : 0) | (is_unsigned_byte ? kUnsigned : 0);
}

NarrowLoop::Fit NarrowLoop::fit_of(const Instruction& instruction) const {
  const auto [a, b, c] = instruction.operands;
  if (is_float(instruction.dtype)) return 0;
  if (instruction.op == Op::Constant) return fit_of_range(instruction.immediate, instruction.immediate);
  switch (instruction.dtype) {
    case Dtype::Bool: return fit_of_range(0, 1);
    case Dtype::U8: return fit_of_range(0, UINT8_MAX);
    case Dtype::I8: return fit_of_range(INT8_MIN, INT8_MAX);
    case Dtype::I16: return fit_of_range(INT16_MIN, INT16_MAX);
    default: break;
  }
  switch (instruction.op) {
    case Op::Cast:
    case Op::Finish: return fits_[a];
    case Op::Select: return fits_[b] & fits_[c];
    case Op::Min:
    case Op::Max:
    case Op::And:
    case Op::Or:
    case Op::Xor: return fits_[a] & fits_[b];
    default: return 0;
  }
}

bool NarrowLoop::allows(InstructionId id, const Atom* variable) const {
  const auto at = [&](InstructionId which) -> const Instruction& { return kernel_->instructions[which]; };
  const Instruction& instruction = at(id);
  const bool fills_lane = bytes_of(instruction.dtype) >= bytes_ || instruction.dtype == Dtype::Bool;
  if (!instruction.is_varying) return instruction.op != Op::Store && instruction.op != Op::Accumulate;
  if (is_access(instruction.op)) {
    const InstructionId offset = instruction.data_offset();
    return fills_lane && stride_along(instruction.index, variable).value_or(0).is(1) &&
           (offset == ir::kNoNode || !at(offset).is_varying);
  }
  if (is_comparison(instruction.op)) return orders_[id] != 0;
  switch (instruction.op) {
    case Op::Bitcast:
    case Op::Select: return true;  // Halves may be moved too.
    case Op::Cast: return fills_lane && !is_float(instruction.dtype) && !is_float(at(instruction.operands[0]).dtype);
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::And:
    case Op::Or:
    case Op::Xor: return !is_float(instruction.dtype);
    case Op::Min:
    case Op::Max: return orders_[id] != 0;
    case Op::Greatest:
    case Op::Least:
    case Op::Accumulate:
    case Op::Finish: return orders_[id] != 0 && instruction.dtype == Dtype::I32;
    default: return false;
  }
}

}  // namespace wick::x86
