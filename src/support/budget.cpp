#include "support/budget.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace wick {
namespace {

constexpr uintptr_t kMostStackBytes = 2 << 20;
constexpr uintptr_t kSpareStackBytes = 48 << 10;

constinit thread_local Budget* current_budget = nullptr;

uintptr_t stack_position() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

uintptr_t end_of_stack() {
  pthread_attr_t attributes;
  void* end = nullptr;
  size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  pthread_attr_getstack(&attributes, &end, &bytes);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(end);
}

uintptr_t deepest_position() {
  thread_local const uintptr_t end = end_of_stack();
  const uintptr_t room = std::min(stack_position() - end, kMostStackBytes);  // A fiber's stack lies elsewhere.
  return stack_position() - room + kSpareStackBytes;
}

}  // namespace

Budget::Budget(int64_t most_work, int64_t most_bytes)
    : most_work_(most_work),
      bytes_left_(most_bytes),
      deepest_position_(deepest_position()),
      outer_(std::exchange(current_budget, this)) {}

Budget::~Budget() { current_budget = outer_; }

void Budget::spend(int64_t work) {
  Budget* budget = current_budget;
  if (budget == nullptr) return;
  budget->work_ += work;
  if (budget->work_ > budget->most_work_) throw OverBudget("it takes more work than its budget allows");
  if (stack_position() < budget->deepest_position_) throw OverBudget("it nests deeper than its budget allows");
}

void Budget::hold(int64_t bytes) {
  Budget* budget = current_budget;
  if (budget == nullptr) return;
  budget->bytes_left_ -= bytes;
  if (budget->bytes_left_ < 0) throw OverBudget("it takes more memory than its budget allows");
}

}  // namespace wick
