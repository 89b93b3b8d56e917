#pragma once

#include <cstdint>

#include "journal/journal.h"

namespace wick::detail {

/// Bytes that start on a cache line and count towards Stats::memory_bytes. They fail as eager's allocations do.
class Memory {
 public:
  explicit Memory(Counter& total) : total_(total) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { release(); }

  /// Growing loses the contents.
  char* reserve(int64_t bytes) { return bytes <= bytes_ ? data_ : grow(bytes); }

 private:
  char* grow(int64_t bytes);
  void release();

  Counter& total_;
  void* allocation_ = nullptr;
  char* data_ = nullptr;
  int64_t bytes_ = 0;
};

}  // namespace wick::detail
