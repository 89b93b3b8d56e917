#pragma once

#include <functional>

#include "program.h"

namespace wick::fuzz {

/// Removes calls and steps, and lowers sizes, for as long as the program still fails.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

}  // namespace wick::fuzz
