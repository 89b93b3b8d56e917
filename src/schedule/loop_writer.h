// Appends instructions to a launch, and keeps the books on its open loops, pointers, symbols and work.
#pragma once

#include "schedule/schedule.h"
#include "support/hash_table.h"
#include "symbolic/variables.h"

namespace wick::schedule {

class LoopWriter {
 public:
  [[nodiscard]] const Variables& open() const { return open_; }
  [[nodiscard]] bool is_in_vector_loop() const { return vector_ != nullptr; }
  [[nodiscard]] bool is_in_shared_loop() const { return shared_ != nullptr; }

  ir::InstructionId open_loop(const Atom* variable, int64_t flags);
  void close_loop(ir::InstructionId loop);

  ir::InstructionId append(ir::Instruction instruction);
  /// For a load or a store whose `immediate` is still a buffer.
  ir::InstructionId append_access(ir::Instruction access);
  void reduce_across_lanes(ir::InstructionId accumulator) { launch_.kernel.instructions[accumulator].immediate = 1; }
  /// Returns a pointer to memory that each thread has to itself.
  int reserve_scratch(Size bytes);

  Launch finish(bool is_update) &&;

 private:
  void note_symbols(Size size);

  Launch launch_;
  Variables open_;
  const Atom* vector_ = nullptr;
  const Atom* shared_ = nullptr;
  bool has_unshared_store_ = false;
  // By buffer and element size: the pointer, and the offset that it includes.
  HashMap<std::pair<ir::BufferId, int>, std::pair<int64_t, Size>> pointers_;
};

}  // namespace wick::schedule
