// Eight floats, for the code that only moves and adds data on its way to a tile.
#pragma once

#include <cstdint>

// Products run only on a CPU with AVX2, but the library must load on any.
#ifdef __x86_64__
#define WICK_VECTORISED [[gnu::target("avx2,fma")]]
#else
#define WICK_VECTORISED
#endif

namespace wick::matrix {

constexpr int64_t kEight = 8;

using Eight [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = float;
using Four [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = float;

// Macros, since a function's reference would lose the alignment.
#define EIGHT_AT(address) (*reinterpret_cast<Eight*>(address))
#define EIGHT_FROM(address) (*reinterpret_cast<const Eight*>(address))

}  // namespace wick::matrix
