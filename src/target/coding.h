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
  Pairs,     // Two bf16.
  Bytes,     // Four integers, plus a bias. Each group of steps has a scale for each column, and for each left row.
  Nibbles,   // The same with eight indices into kNibbleValues.
  Integers,  // Bytes whose operands were integers already, so that they are neither rotated nor scaled.
};

constexpr bool is_plain(Coding coding) { return coding < Coding::Pairs; }
constexpr bool has_groups(Coding coding) { return coding > Coding::Pairs; }

/// Of an element, or of a word.
constexpr int unit_bytes(Coding coding) {
  if (coding == Coding::BF16 || coding == Coding::F16) return 2;
  return coding == Coding::I8 ? 1 : 4;
}

constexpr std::string_view name_of(Coding coding) {
  constexpr std::array<std::string_view, 8> kNames{"f32",          "f32 by bf16",  "f32 by f16",   "f32 by int8",
                                                   "bf16 by bf16", "int8 by int8", "int8 by int4", "int8 by int8"};
  return kNames.at(static_cast<size_t>(coding));
}

/// What the bytes of both operands may be.
struct ByteRange {
  /// The instructions multiply unsigned bytes by signed ones. With the weights unsigned, what this adds to a sum
  /// depends on the left row alone.
  int bias = 128;
  float greatest = 127;
  /// Unless this is 0, a group adds up in two lanes of 16 bits, and neither operand's part in a lane is a longer vector
  /// than this before it is rounded.
  float longest = 0;

  [[nodiscard]] constexpr bool has_short_sums() const { return longest != 0; }
};

/// Two products add up with saturation, and 2 * (90 + 90) * 90 fits. All else wraps around, so only the end of a sum
/// must fit. Rounding 32 steps lengthens a vector by less than 3, and the dot product of two is then at most 181 * 181.
constexpr ByteRange kShortSumRange{.bias = 90, .greatest = 90, .longest = 178};

/// The magnitudes that three bits stand for. The fourth is the sign. They are spaced for a normal distribution, which
/// rotated weights have. 32 of the greatest are still short enough for kShortSumRange.
constexpr std::array<int, 8> kNibbleValues{2, 5, 8, 12, 16, 20, 25, 31};

}  // namespace wick
