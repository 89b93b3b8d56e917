// An operator that wick does not compile, as a node of a graph. Its results are laid out as the model declares them,
// so the graph can go on past it, and they lie in the plan's arena.
#pragma once

#include <atomic>

#include "model/interpreter.h"
#include "reference/aten_operator.h"
#include "trace/session.h"

namespace wick {

struct CallLog {
  struct Entry {
    int32_t node;
    torch::jit::Stack results{};
    std::exception_ptr error{};
  };

  std::vector<Entry> entries;
};

namespace detail {

/// The operator has given other results than the model declares. From now on it runs outside graphs.
struct Misdeclared : std::exception {
  Misdeclared(const Instruction& culprit, Stack given) : instruction(&culprit), results(std::move(given)) {}

  const Instruction* instruction;
  Stack results;  // It may have drawn random numbers for them, so it must not run again.
};

class OpaqueCall final : public Callee {
 public:
  static bool can_hold(const Instruction& instruction);
  /// `operands` are those of any of its calls.
  OpaqueCall(const Instruction& instruction, int32_t position, const Stack& operands);

  /// Puts a call on the tape, and replaces the operands by its results. False if it cannot be there.
  bool record(Session& session, std::span<const int64_t> variables, Stack& stack) const;
  void call(const Arguments& arguments) const override;

  mutable Counter nanoseconds;

 private:
  struct Flattened;

  static Flattened flatten(const Stack& operands);
  /// Adds what ops/library_call.h wants to know of the results.
  bool declare(const Stack& operands, std::span<const int64_t> variables, std::vector<int64_t>& forms,
               std::vector<int64_t>& sizes) const;
  [[nodiscard]] Stack run(const Arguments& arguments) const;
  void deliver(const Stack& results, std::span<const Callee::Tensor> places) const;

  const Instruction& instruction_;
  AtenOperator rule_;
  bool is_in_place_;
  bool is_repeatable_;  // Whether a second call would go unnoticed.
  Stack template_;      // Each of its tensors and numbers stands for the next of a call's.
  std::string form_;    // What another call must have in common with that.
  mutable std::atomic<bool> is_misdeclared_ = false;
};

}  // namespace detail
}  // namespace wick
