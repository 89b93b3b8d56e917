#include "failing_new.h"

#include <cstdlib>
#include <new>
#include <utility>

namespace wick::test {
namespace {

constexpr int64_t kNever = -1;
constinit thread_local int64_t successes_left = kNever;

}  // namespace

void fail_allocation_after(int64_t successes) { successes_left = successes; }
bool stop_failing() { return std::exchange(successes_left, kNever) == kNever; }

}  // namespace wick::test

// NOLINTBEGIN(*-no-malloc)
[[gnu::noinline]] void* operator new(size_t bytes) {
  using namespace wick::test;
  const bool fails = successes_left == 0;
  if (successes_left != kNever) --successes_left;
  void* memory = fails ? nullptr : std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
// NOLINTEND(*-no-malloc)
