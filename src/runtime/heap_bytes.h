// What the tables of a compiled graph add to Stats::memory_bytes.
#pragma once

#include <string>
#include <vector>

#include "runtime/routine.h"

namespace wick::detail {

template <class T>
int64_t heap_bytes(const std::vector<T>& items) {
  return static_cast<int64_t>(items.capacity() * sizeof(T));
}

inline int64_t heap_bytes(const std::string& text) {
  return text.capacity() > std::string().capacity() ? static_cast<int64_t>(text.capacity()) : 0;
}

/// Without its machine code, which the kernel cache counts.
int64_t heap_bytes(const Routine& routine);

}  // namespace wick::detail
