#pragma once

#include <iosfwd>

#include "program.h"
#include "script.h"

namespace wick::fuzz {

/// Writes the program as C++, with a block for each call.
void print(std::ostream& out, const Program& program, const std::vector<Script>& scripts);

}  // namespace wick::fuzz
