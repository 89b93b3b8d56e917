#pragma once

#include <absl/synchronization/mutex.h>

#include <memory>
#include <vector>

#include "runtime/memory.h"

namespace wick::detail {

struct Arena {
  explicit Arena(Counter& memory_bytes) : tensors(memory_bytes), scratch(memory_bytes) {}

  Memory tensors;  // The intermediates of a graph.
  Memory scratch;  // What the threads of one step need.
};

/// Arenas, kept between runs. There is one for each run in progress at once.
class ArenaPool {
 public:
  /// Takes an arena when it is first asked for one.
  class Lease {
   public:
    explicit Lease(ArenaPool& pool) : pool_(pool) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Arena* operator->() { return arena_ != nullptr ? arena_.get() : take(); }

   private:
    Arena* take();

    ArenaPool& pool_;
    std::unique_ptr<Arena> arena_;
  };

  explicit ArenaPool(Counter& memory_bytes) : memory_bytes_(memory_bytes) {}
  /// Frees the arenas that are not in use.
  void clear();

 private:
  Counter& memory_bytes_;
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<Arena>> free_;  // With room for every lease, so that giving one back cannot fail.
  size_t leases_ = 0;
};

}  // namespace wick::detail
