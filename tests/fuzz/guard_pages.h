// Memory between two inaccessible pages. Sanitizers cannot see into generated code, but the processor can.
#pragma once

#include <cstddef>

namespace wick::fuzz {

/// Whether blocks from now on begin right after a guard page, or else end right before one.
void guard_the_start(bool at_start);

/// The block is filled with a pattern, so that an element which is never written shows.
void* allocate_guarded(size_t bytes);
void free_guarded(void* block);

}  // namespace wick::fuzz
