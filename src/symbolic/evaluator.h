// Computes Sizes from the integer slots of a call, long after their Context is gone.
#pragma once

#include <span>
#include <vector>

#include "support/hash_table.h"
#include "symbolic/polynomial.h"

namespace wick {

/// Where to find a Size once an Evaluator has run.
struct Formula {
  int64_t constant = 0;
  int32_t step = -1;

  [[nodiscard]] int64_t operator()(const int64_t* values) const { return step < 0 ? constant : values[step]; }
};

/// A straight-line program in which each distinct subexpression is one step.
class Evaluator {
 public:
  Formula add(Size size);
  /// Drops what refers to the Context. Nothing can be added afterwards.
  void seal() { known_ = {}; }

  [[nodiscard]] size_t value_count() const { return steps_.size(); }
  [[nodiscard]] int64_t bytes() const { return static_cast<int64_t>(steps_.capacity() * sizeof(Step)); }
  /// Fills `values`. False means an overflow or a divisor that is not positive, so the call is not one for this
  /// program.
  [[nodiscard]] bool run(std::span<const int64_t> slots, int64_t* values) const;

 private:
  enum class Operation : uint8_t { Slot, Add, Multiply, Quotient, Remainder, Min, Max };
  struct Step {
    Operation operation;
    Formula a;
    Formula b;
  };

  Formula add_atom(const Atom& atom);
  Formula append(Operation operation, Formula a, Formula b);

  std::vector<Step> steps_;
  HashMap<const Polynomial*, Formula> known_;
};

}  // namespace wick
