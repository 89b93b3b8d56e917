#pragma once

#include <cstdint>

namespace wick::test {

/// After so many more calls of operator new on this thread, one throws std::bad_alloc.
void fail_allocation_after(int64_t successes);
/// Returns whether the failure has happened.
bool stop_failing();

}  // namespace wick::test
