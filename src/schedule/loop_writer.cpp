#include "schedule/loop_writer.h"

#include <algorithm>

#include "support/budget.h"

namespace wick::schedule {
namespace {

using ir::InstructionId;
using ir::Op;

/// The part of an index that is the same for a whole run of a graph. A symbol without a slot changes from launch to
/// launch.
Size fixed_offset(Size index) {
  return filter_terms(known_part(index, 0), [](const Term& term) {
    bool is_fixed = true;
    for_each_atom(sum_of({term}), [&](const Atom& atom) { is_fixed &= atom.index >= 0; });
    return is_fixed;
  });
}

}  // namespace

InstructionId LoopWriter::open_loop(const Atom* variable, int64_t flags) {
  open_.push_back(variable);
  if ((flags & ir::kVectorLoop) != 0) vector_ = variable;
  if ((flags & ir::kSharedLoop) != 0) shared_ = variable;
  note_symbols(extent_of(variable));
  return append({.op = Op::Loop, .immediate = flags, .index = size_of(variable)});
}

void LoopWriter::close_loop(InstructionId loop) {
  const InstructionId end = append({.op = Op::EndLoop});
  if (launch_.kernel.instructions[end - 1].op != Op::EndLoop && shared_ != nullptr) {
    constexpr int64_t kInstructionsOfCall = 100;  // For each lane.
    const auto is_call = [](const ir::Instruction& each) {
      return each.op == Op::Call && each.operands[2] == ir::kNoNode;
    };
    const int64_t calls = std::ranges::count_if(std::span(launch_.kernel.instructions).subspan(loop), is_call);
    launch_.work += volume_of(open_) * (end - loop + calls * kInstructionsOfCall);
  }
  if (vector_ == open_.back()) vector_ = nullptr;
  if (shared_ == open_.back()) shared_ = nullptr;
  open_.pop_back();
}

InstructionId LoopWriter::append(ir::Instruction instruction) {
  std::vector<ir::Instruction>& instructions = launch_.kernel.instructions;
  if (vector_ != nullptr) {
    instruction.is_varying = is_reduction(instruction.op) ||
                             (instruction.index.variables() & vector_->variables) != 0 ||
                             std::ranges::any_of(instruction.operands, [&](InstructionId operand) {
                               return operand != ir::kNoNode && instructions[operand].is_varying;
                             });
  }
  Budget::spend(4);
  Budget::hold(2 * sizeof(instruction));
  note_symbols(instruction.index);
  instructions.push_back(instruction);
  return static_cast<InstructionId>(instructions.size()) - 1;
}

// A buffer's first offset goes into its pointer, so that kernels which differ only in offsets are the same.
InstructionId LoopWriter::append_access(ir::Instruction access) {
  const auto buffer = static_cast<ir::BufferId>(access.immediate);
  const int bytes = bytes_of(access.dtype);
  const auto [entry, is_new] =
      pointers_.try_emplace({buffer, bytes}, {std::ssize(launch_.pointers), fixed_offset(access.index)});
  const auto [pointer, offset] = entry->second;
  if (is_new) launch_.pointers.push_back({buffer, offset * bytes});
  access.immediate = pointer;
  access.index = access.index - offset;
  has_unshared_store_ |= access.op == Op::Store && shared_ == nullptr;
  return append(access);
}

int LoopWriter::reserve_scratch(Size bytes) {
  launch_.pointers.push_back({kScratch, launch_.scratch_bytes});
  launch_.scratch_bytes += aligned(bytes);
  return static_cast<int>(launch_.pointers.size()) - 1;
}

Launch LoopWriter::finish(bool is_update) && {
  // A store outside every shared loop runs on each thread.
  if (is_update && has_unshared_store_) launch_.work = 0;
  launch_.kernel.pointer_count = static_cast<int>(launch_.pointers.size());
  return std::move(launch_);
}

void LoopWriter::note_symbols(Size size) {
  std::vector<const Atom*>& symbols = launch_.kernel.symbols;
  for_each_atom(size, [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::Symbol && std::ranges::find(symbols, &atom) == symbols.end()) symbols.push_back(&atom);
  });
}

}  // namespace wick::schedule
