// The layouts and contents of a program's arguments.
#pragma once

#include "random.h"
#include "script.h"

namespace wick::fuzz {

/// Sets the strides and the offset: dense, permuted, with gaps, or broadcast. Returns the elements of storage needed.
int64_t lay_out(Input& input, Random random);

/// Fills `count` elements of storage with moderate values, and some special ones if asked. At times the values are
/// constant, sparse or masked.
void fill(Input& input, int64_t count, bool has_specials, Random& random);

}  // namespace wick::fuzz
