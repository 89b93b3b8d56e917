// How a product's right operand is written down, which decides the tiles that multiply it. Sums are f32 in all cases.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace wick {

enum class Coding : uint8_t {
  // Plain elements, which tiles widen as they load them. The left operand is f32.
  F32,
  BF16,
  F16,
  I8,
  // The rest put several steps of the depth into one word of 32 bits, and need the left operand encoded to match.
  Pairs,       // Two bf16.
  Bytes,       // Four integers, plus kByteBias. Each group of steps has a scale for each column, and for each left row.
  ShortBytes,  // The same weights, with a left operand so small that a group adds up in 16 bits.
  Nibbles,     // Eight indices into kNibbleValues.
  Integers,    // Bytes whose operands were integers already, so that they are neither rotated nor scaled.
};

constexpr bool is_plain(Coding coding) { return coding < Coding::Pairs; }
constexpr bool has_groups(Coding coding) { return coding > Coding::Pairs; }

/// Of an element, or of a word.
constexpr int unit_bytes(Coding coding) {
  if (coding == Coding::BF16 || coding == Coding::F16) return 2;
  return coding == Coding::I8 ? 1 : 4;
}

constexpr std::string_view name_of(Coding coding) {
  if (has_groups(coding)) return coding == Coding::Nibbles ? "int8 by int4" : "int8 by int8";
  constexpr std::array<std::string_view, 5> kNames{"f32", "f32 by bf16", "f32 by f16", "f32 by int8", "bf16 by bf16"};
  return kNames.at(static_cast<size_t>(coding));
}

/// The instructions multiply unsigned bytes by signed ones. With the weights unsigned, what the bias adds to a sum
/// depends on the left row alone.
constexpr int kByteBias = 128;

/// What the integers of one operand's group may be.
struct ByteRange {
  float greatest = 127;
  /// Unless it is 0: the greatest length, before they are rounded, of the 32 that go into one sum of 16 bits.
  float longest = 0;

  bool operator==(const ByteRange&) const = default;
};

// A sum of 16 bits wraps around, so only its end must fit. Rounding 32 numbers lengthens them by less than 2.83, and no
// dot product is greater than its vectors' lengths multiplied.
constexpr float kLongestWeights = 268;
constexpr float kLongestRow = 118;
static_assert((kLongestWeights + 2.83) * (kLongestRow + 2.83) <= INT16_MAX);

/// The magnitudes that three bits stand for. The fourth is the sign. They are spaced for a normal distribution, which
/// rotated weights have.
constexpr std::array<int, 8> kNibbleValues{3, 8, 13, 18, 24, 30, 38, 47};
static_assert(32 * kNibbleValues.back() * kNibbleValues.back() <= kLongestWeights * kLongestWeights);

}  // namespace wick
