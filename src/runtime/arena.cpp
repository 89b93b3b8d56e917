#include "runtime/arena.h"

#include <c10/core/impl/alloc_cpu.h>

namespace wick::detail {

void ArenaPool::Free::operator()(char* memory) const { c10::free_cpu(memory); }

ArenaPool::Lease::Lease(ArenaPool& pool, int64_t bytes) : pool_(pool) {
  if (bytes == 0) return;
  {
    const absl::MutexLock lock(pool.mutex_);
    if (!pool.free_.empty()) {
      arena_ = std::move(pool.free_.back());
      pool.free_.pop_back();
    }
  }
  if (arena_.bytes >= bytes) return;
  pool.memory_bytes_.add(-arena_.bytes);
  arena_ = {};
  arena_.memory.reset(static_cast<char*>(c10::alloc_cpu(bytes)));  // It fails as eager's allocations do.
  arena_.bytes = bytes;
  pool.memory_bytes_.add(bytes);
}

ArenaPool::Lease::~Lease() {
  if (arena_.bytes == 0) return;
  const absl::MutexLock lock(pool_.mutex_);
  pool_.free_.push_back(std::move(arena_));
}

void ArenaPool::clear() {
  const absl::MutexLock lock(mutex_);
  for (const Arena& arena : free_) memory_bytes_.add(-arena.bytes);
  free_.clear();
}

}  // namespace wick::detail
