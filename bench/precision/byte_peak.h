#pragma once

namespace wick::bench {

/// Multiplies bytes and adds them up, in registers, with the best instructions of this CPU. Returns how many.
double multiply_bytes();

}  // namespace wick::bench
