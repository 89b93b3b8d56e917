// Eight lanes, for the code that moves and converts data on its way to a tile.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "target/coding.h"
#include "target/vectorised.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace wick::matrix {

constexpr int64_t kEight = 8;

using Eight [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = float;
using Words [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = uint32_t;

// Macros, since a function's reference would lose the alignment.
#define EIGHT_AT(address) (*reinterpret_cast<Eight*>(address))
#define EIGHT_FROM(address) (*reinterpret_cast<const Eight*>(address))
#define WORDS_AT(address) (*reinterpret_cast<Words*>(address))

WICK_VECTORISED inline Words bits_of(Eight values) { return reinterpret_cast<Words>(values); }
WICK_VECTORISED inline Eight reals_of(Words bits) { return reinterpret_cast<Eight>(bits); }

/// So many plain elements, and then zeros.
template <Coding kCoding, int kCount = kEight>
WICK_VECTORISED Eight load_widened(const char* elements) {
  // GCC would copy a whole vector in halves through the stack, and stall on loading it from there.
  if constexpr (kCoding == Coding::F32 && kCount == kEight) return EIGHT_FROM(elements);
  Eight values{};
  if constexpr (kCoding == Coding::F32) {
    std::memcpy(&values, elements, kCount * sizeof(float));
    return values;
  }
#ifdef __x86_64__
  __m128i narrow{};
  if constexpr (kCoding != Coding::F32) std::memcpy(&narrow, elements, size_t{kCount} * unit_bytes(kCoding));
  if constexpr (kCoding == Coding::BF16)
    values = _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(narrow), 16));
  if constexpr (kCoding == Coding::F16) values = _mm256_cvtph_ps(narrow);
  if constexpr (kCoding == Coding::I8) values = _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(narrow));
  return values;
#else
  __builtin_trap();
#endif
}

/// Four plain elements from each of two places.
template <Coding kCoding>
WICK_VECTORISED Eight load_halves(const char* low, const char* high) {
  using Four [[gnu::vector_size(16)]] = float;
  using Narrow = std::conditional_t<kCoding == Coding::I8, uint32_t, uint64_t>;
  using Pair [[gnu::vector_size(2 * sizeof(Narrow))]] = Narrow;
  if constexpr (kCoding == Coding::F32) {
    Four first;
    Four second;
    std::memcpy(&first, low, sizeof(first));
    std::memcpy(&second, high, sizeof(second));
    return __builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7);
  } else {
    Narrow first = 0;
    Narrow second = 0;
    std::memcpy(&first, low, sizeof(first));
    std::memcpy(&second, high, sizeof(second));
    const Pair both{first, second};
    return load_widened<kCoding>(reinterpret_cast<const char*>(&both));
  }
}

WICK_VECTORISED inline Eight multiply_add(Eight a, Eight b, Eight c) {
#ifdef __x86_64__
  return _mm256_fmadd_ps(a, b, c);
#else
  return a * b + c;
#endif
}

WICK_VECTORISED inline Eight square_root(Eight values) {
#ifdef __x86_64__
  return _mm256_sqrt_ps(values);
#else
  for (int lane = 0; lane < kEight; ++lane) values[lane] = __builtin_sqrtf(values[lane]);
  return values;
#endif
}

/// The nearest bf16, in the high half of each lane.
WICK_VECTORISED inline Words nearest_bf16(Eight values) {
  const Words bits = bits_of(values);
  const Words rounded = (bits + ((bits >> 16) & 1) + 0x7FFF) & 0xFFFF0000;
  return (bits & 0x7FFFFFFF) > 0x7F800000 ? Words{} + 0x7FC00000 : rounded;
}

/// Adding this to a small real leaves the nearest integer in the low bits.
constexpr float kRounder = 0x1.8p23F;

/// Each word takes the low byte of that lane from each of four vectors.
WICK_VECTORISED inline Words low_bytes(Words a, Words b, Words c, Words d) {
  return (a & 0xFF) | (b & 0xFF) << 8 | (c & 0xFF) << 16 | d << 24;
}

/// Of the bits of magnitudes, in which NaN is the greatest.
WICK_VECTORISED inline Words greater_magnitude(Words greatest, Eight values) {
  const Words magnitude = bits_of(values) & 0x7FFFFFFF;
  return magnitude > greatest ? magnitude : greatest;
}

}  // namespace wick::matrix
