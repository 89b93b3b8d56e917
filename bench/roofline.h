// What the machine can do at best, measured in the same rounds as the contenders.
#pragma once

#include <cstdint>

#include "timing.h"

namespace wick::bench {

/// Rounds of fused multiply-adds on the widest vectors, giving the seconds for one floating-point operation.
Round arithmetic_limit(int threads);

/// Rounds that give the seconds to stream so many bytes in and out, from whichever cache holds them.
Round traffic_limit(int64_t bytes_read, int64_t bytes_written, int threads);

}  // namespace wick::bench
