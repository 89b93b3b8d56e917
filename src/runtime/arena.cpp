#include "runtime/arena.h"

namespace wick::detail {

Arena* ArenaPool::Lease::take() {
  const absl::MutexLock lock(&pool_.mutex_);
  if (pool_.free_.empty()) {
    pool_.free_.reserve(pool_.leases_ + 1);
    arena_ = std::make_unique<Arena>(pool_.memory_bytes_);
  } else {
    arena_ = std::move(pool_.free_.back());
    pool_.free_.pop_back();
  }
  ++pool_.leases_;
  return arena_.get();
}

ArenaPool::Lease::~Lease() {
  if (arena_ == nullptr) return;
  const absl::MutexLock lock(&pool_.mutex_);
  --pool_.leases_;
  pool_.free_.push_back(std::move(arena_));
}

void ArenaPool::clear() {
  const absl::MutexLock lock(&mutex_);
  free_.clear();
}

}  // namespace wick::detail
