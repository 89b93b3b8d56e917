#include "symbolic/budget.h"

#include <utility>

namespace wick {
namespace {

constexpr intptr_t kMostStackBytes = 2 << 20;

constinit thread_local Budget* current_budget = nullptr;

uintptr_t stack_position() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

}  // namespace

Budget::Budget(int64_t most_work, int64_t most_bytes)
    : most_work_(most_work),
      bytes_left_(most_bytes),
      stack_start_(stack_position()),
      outer_(std::exchange(current_budget, this)) {}

Budget::~Budget() { current_budget = outer_; }

void Budget::spend(int64_t work) {
  Budget* budget = current_budget;
  if (budget == nullptr) return;
  budget->work_ += work;
  if (budget->work_ > budget->most_work_) throw OverBudget("it takes more work than its budget allows");
  if (static_cast<intptr_t>(budget->stack_start_ - stack_position()) > kMostStackBytes)
    throw OverBudget("it nests deeper than its budget allows");
}

void Budget::hold(int64_t bytes) {
  Budget* budget = current_budget;
  if (budget != nullptr && (budget->bytes_left_ -= bytes) < 0)
    throw OverBudget("it takes more memory than its budget allows");
}

}  // namespace wick
