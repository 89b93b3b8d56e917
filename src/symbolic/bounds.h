// What can be proved about a Size from the ranges of its loop variables and the guards so far. Nothing here adds a
// guard.
#pragma once

#include <cstdint>

#include "symbolic/size.h"

namespace wick {

/// An interval. The extreme values of int64_t stand for no bound.
struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
};

Range range_of(Size size);

/// False means only that no proof was found.
bool proves_nonnegative(Size size);

}  // namespace wick
