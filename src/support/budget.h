// What one compile may use. Every loop whose length depends on the graph reports its work here, and every table that
// lasts for the whole compile its memory. Both are counted and not measured, so a graph has the same fate on any run.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace wick {

class OverBudget : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Applies to its thread while it lives. Without one, nothing is counted.
class Budget {
 public:
  Budget(int64_t most_work, int64_t most_bytes);
  ~Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  [[nodiscard]] int64_t work() const { return work_; }

  /// A unit is about the work of visiting one term or node. Throws OverBudget, also if the stack has grown deep.
  static void spend(int64_t work);
  /// Throws OverBudget.
  static void hold(int64_t bytes);

 private:
  int64_t work_ = 0;
  int64_t most_work_;
  int64_t bytes_left_;
  uintptr_t deepest_position_;  // On the stack.
  Budget* outer_;
};

}  // namespace wick
