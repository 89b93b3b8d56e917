#pragma once

namespace wick::bench {

/// Multiplies bytes into sums of 32 bits, in registers, with the best instructions of this CPU. Returns how many.
double multiply_bytes();

}  // namespace wick::bench
