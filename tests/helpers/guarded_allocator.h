// An allocator that puts every CPU tensor against a guard page, wick's own copies and results included. A block is
// filled with a pattern, so that an element which is never written shows.
#pragma once

#include <c10/core/CPUAllocator.h>

namespace wick::test {

/// From this size on, a block is fresh from the system instead: it holds zeros, and takes memory only where written.
constexpr int64_t kLeastSparseBytes = int64_t{1} << 27;

void install_guarded_allocator();

/// Whether tensors from now on begin right after a guard page, or else end right before one.
void guard_the_start(bool at_start);

/// Installs the allocator for its lifetime.
class ScopedGuardPages {
 public:
  explicit ScopedGuardPages(bool at_start) {
    install_guarded_allocator();
    guard_the_start(at_start);
  }
  ScopedGuardPages(const ScopedGuardPages&) = delete;
  ScopedGuardPages& operator=(const ScopedGuardPages&) = delete;
  ~ScopedGuardPages() { c10::SetCPUAllocator(before_, /*priority=*/UINT8_MAX); }

 private:
  c10::Allocator* before_ = c10::GetCPUAllocator();
};

}  // namespace wick::test
