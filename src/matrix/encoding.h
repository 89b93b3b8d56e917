// Operands in words. Both sides of a product are encoded here, so that they agree.
//
// Pairs: a word has two steps that follow each other, as bf16. An odd depth ends with a zero.
//
// Bytes and nibbles: the depth is filled up with zeros to whole groups. Each 64 steps of both operands are rotated by
// one orthogonal matrix, which leaves their product as it is, and spreads an outlier over all 64. A group is then
// scaled to integers. Of each 32 steps, word j has the steps j, j + 8, j + 16 and j + 24.
//
//   a left row:  for each group, the i32 or the two i16 that cancel the weights' bias, its words, and its f32 scale;
//   a panel:     for each tap and group, its words, each for all columns, and then a bf16 scale for each column.
//
// With nibbles, the bytes of an odd word are the high halves of those of the even word before it. The last panel has
// only the vectors that it needs. A group with a value that is not finite has NaN for its scale.
#pragma once

#include "matrix/packing.h"

namespace wick::matrix {

/// `left` has its depth last. The rows of all other axes go to `words`, one after another.
void encode_rows(const Operand& left, Interval rows, const ir::WeightFormat& format, const Target& target, char* words);

/// One panel, of any coding but f32.
void encode_panel(const Right& source, int64_t column, const ir::WeightFormat& format, const Target& target,
                  char* panel);

/// Writes `count` halves, and a zero if that is odd.
void round_to_bf16(const float* values, int64_t count, char* halves);

/// A rotation changes the sign of these steps, and then takes sums and differences as Hadamard's matrix does. Without
/// the signs, values that are all positive would pile up in one step.
constexpr uint64_t kRotationSigns = 0x9E37'79B9'7F4A'7C15;
constexpr float rotation_factor(int64_t step) { return (kRotationSigns >> step & 1) != 0 ? -0.125F : 0.125F; }

/// The search for a scale of nibbles starts from each of these multiples of the group's values.
inline constexpr std::array kNibbleStretches{0.82F, 0.88F, 0.94F, 1.0F, 1.06F, 1.12F, 1.2F};

/// Which of a word's two short sums a step goes into.
constexpr int64_t short_lane(int64_t step) { return step / 16 % 2; }

/// A group of smaller magnitudes counts as zeros, since the inverse of its scale could overflow.
constexpr float kLeastGroup = 0x1p-118F;

}  // namespace wick::matrix
