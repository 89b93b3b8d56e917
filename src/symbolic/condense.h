#pragma once

#include <span>
#include <vector>

#include "symbolic/context.h"

namespace wick {

/// Fewer guards that admit the same calls as all of a Context's guards. Shape rules ask one question at a time, so
/// they leave `n >= 0`, `n != 1` and `n != 0` where `n >= 2` is quicker to check and easier to read.
std::vector<Guard> condense(std::span<const Guard> guards);

}  // namespace wick
