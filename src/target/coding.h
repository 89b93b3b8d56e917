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
  Pairs,    // Two bf16.
  Bytes,    // Four integers, plus kByteBias. Each group of steps has a scale for each column, and for each left row.
  Nibbles,  // The same with eight indices into kNibbleValues.
};

constexpr bool is_plain(Coding coding) { return coding < Coding::Pairs; }
constexpr bool has_groups(Coding coding) { return coding > Coding::Pairs; }

/// Of an element, or of a word.
constexpr int unit_bytes(Coding coding) {
  if (coding == Coding::BF16 || coding == Coding::F16) return 2;
  return coding == Coding::I8 ? 1 : 4;
}

constexpr std::string_view name_of(Coding coding) {
  constexpr std::array<std::string_view, 7> kNames{"f32",          "f32 by bf16",  "f32 by f16",  "f32 by int8",
                                                   "bf16 by bf16", "int8 by int8", "int8 by int4"};
  return kNames.at(static_cast<size_t>(coding));
}

/// The instructions multiply unsigned bytes by signed ones. With the weights unsigned, what the bias adds to a sum
/// depends on the left row alone.
constexpr int kByteBias = 128;

/// The magnitudes that three bits stand for. The fourth is the sign. They are spaced for a normal distribution, which
/// rotated weights have.
constexpr std::array<int, 8> kNibbleValues{7, 20, 34, 49, 64, 82, 102, 127};

}  // namespace wick
