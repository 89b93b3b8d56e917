#pragma once

#include <optional>

#include "guard/slots.h"
#include "symbolic/evaluator.h"

namespace wick::detail {

/// What a call's slots must satisfy for one compiled version of a graph to be right for it.
class GuardSet {
 public:
  /// Admits every call.
  GuardSet() : lines_{"none, since any call runs on the reference backend"} {}
  /// `sizes` is what the compile took each slot to be, and `guards` is what else it assumed.
  GuardSet(const Slots& slots, std::span<const Size> sizes, std::span<const Guard> guards);

  /// The plan adds its own Sizes here, so that one run computes them with the guards'.
  Evaluator& evaluator() { return evaluator_; }

  /// On success, `values` holds what Formulas refer to.
  bool admits(std::span<const int64_t> slots, std::vector<int64_t>& values) const;
  /// Names a guard that these slots fail.
  [[nodiscard]] std::string explain_failure(const Slots& names, std::span<const int64_t> slots) const;
  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }
  [[nodiscard]] int64_t bytes() const;

 private:
  /// A slot that must equal a formula of other slots.
  struct Derived {
    int32_t slot;
    Formula value;
    std::string text;
  };
  struct Condition {
    Formula value;
    Relation relation;
    std::string text;

    [[nodiscard]] bool holds(const int64_t* values) const;
  };

  std::vector<int64_t> constants_;
  std::vector<int64_t> constant_masks_;  // All ones where a slot is constant.
  std::vector<Derived> derived_;
  std::vector<Condition> conditions_;
  Evaluator evaluator_;
  std::vector<std::string> lines_;
};

}  // namespace wick::detail
