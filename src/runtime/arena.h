#pragma once

#include <absl/synchronization/mutex.h>

#include <memory>
#include <vector>

#include "report/journal.h"

namespace wick::detail {

/// Memory for intermediates, kept between runs. There is one arena for each run in progress at once.
class ArenaPool {
  struct Free {
    void operator()(char* memory) const;
  };
  struct Arena {
    std::unique_ptr<char, Free> memory;
    int64_t bytes = 0;
  };

 public:
  class Lease {
   public:
    Lease(ArenaPool& pool, int64_t bytes);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    [[nodiscard]] char* data() const { return arena_.memory.get(); }

   private:
    ArenaPool& pool_;
    Arena arena_;
  };

  explicit ArenaPool(Counter& memory_bytes) : memory_bytes_(memory_bytes) {}

  /// Frees the arenas that are not in use.
  void clear();

 private:
  Counter& memory_bytes_;
  absl::Mutex mutex_;
  std::vector<Arena> free_;
};

}  // namespace wick::detail
