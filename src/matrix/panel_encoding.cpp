// Right operands. A stretch of a panel is packed as f32 first, and is converted with a column in each lane.
#include <limits>
#include <vector>

#include "matrix/encoding.h"
#include "matrix/vector.h"

namespace wick::matrix {
namespace {

/// The same eight columns of some rows.
struct Strip {
  [[nodiscard]] float* at(int64_t row) const { return values + row * step; }

  float* values;
  int64_t step;
  int64_t rows;
};

WICK_VECTORISED void rotate_across_rows(const Strip& strip) {
  constexpr int64_t kSteps = ir::WeightFormat::kRotation;
  for (int64_t row = 0; row < strip.rows; ++row) EIGHT_AT(strip.at(row)) *= rotation_factor(row % kSteps);
  for (int64_t gap = 1; gap < kSteps; gap *= 2) {
    for (int64_t row = 0; row < strip.rows; row = (row + gap + 1) & ~gap) {
      const Eight first = EIGHT_FROM(strip.at(row));
      const Eight second = EIGHT_FROM(strip.at(row + gap));
      EIGHT_AT(strip.at(row)) = first + second;
      EIGHT_AT(strip.at(row + gap)) = first - second;
    }
  }
}

WICK_VECTORISED inline Eight magnitude_of(Eight values) { return reals_of(bits_of(values) & 0x7FFFFFFF); }

/// The index of the nearest of kNibbleValues.
WICK_VECTORISED inline Words nearest_nibble(Eight magnitude) {
  Words index{};
#pragma GCC unroll 7
  for (size_t i = 1; i < kNibbleValues.size(); ++i)
    index -= reinterpret_cast<Words>(magnitude > static_cast<float>(kNibbleValues[i - 1] + kNibbleValues[i]) / 2);
  return index;
}

WICK_VECTORISED inline Eight nearest_nibble_value(Eight magnitude) {
  Eight value = Eight{} + static_cast<float>(kNibbleValues[0]);
#pragma GCC unroll 7
  for (size_t i = 1; i < kNibbleValues.size(); ++i) {
    const auto is_past = magnitude > static_cast<float>(kNibbleValues[i - 1] + kNibbleValues[i]) / 2;
    value = is_past ? Eight{} + static_cast<float>(kNibbleValues[i]) : value;
  }
  return value;
}

/// Tries scales around one that maps the greatest magnitude to the last value, fits each by least squares, and returns
/// the best.
WICK_VECTORISED Eight fitted_nibble_scale(const Strip& strip, Eight scale) {
  Eight best = scale;
  Eight most_explained{};
  for (const float stretch : kNibbleStretches) {
    const Eight inverse = stretch / scale;
    Eight products{};
    Eight squares{};
    for (int64_t row = 0; row < strip.rows; ++row) {
      const Eight magnitude = magnitude_of(EIGHT_FROM(strip.at(row))) * inverse;
      const Eight value = nearest_nibble_value(magnitude);
      products += magnitude * value;
      squares += value * value;
    }
    const Eight fit = products / squares / stretch;
    const Eight explained = fit * fit * squares;
    best = explained > most_explained ? fit * scale : best;
    most_explained = explained > most_explained ? explained : most_explained;
  }
  return best;
}

WICK_VECTORISED Eight byte_scale(const Strip& strip, Eight greatest, const ByteRange& range) {
  const Eight scale = greatest / range.greatest;
  if (range.longest == 0) return scale;
  const Eight inverse = range.greatest / greatest;
  Eight first{};
  Eight second{};
  for (int64_t row = 0; row < strip.rows; ++row) {
    const Eight value = EIGHT_FROM(strip.at(row)) * inverse;
    (short_lane(row) == 0 ? first : second) += value * value;
  }
  const Eight excess = square_root(first > second ? first : second) / range.longest;
  return excess > 1 ? scale * excess : scale;
}

/// Each is a bf16.
WICK_VECTORISED Eight scales_of(const Strip& strip, Coding coding, const ByteRange& range) {
  Words bits{};
  for (int64_t row = 0; row < strip.rows; ++row) bits = greater_magnitude(bits, EIGHT_FROM(strip.at(row)));
  const Eight greatest = reals_of(bits);
  // Rounded up for bytes, so that they stay in their range.
  const Words rounded =
      coding == Coding::Nibbles
          ? nearest_bf16(fitted_nibble_scale(strip, greatest / static_cast<float>(kNibbleValues.back())))
          : (bits_of(byte_scale(strip, greatest, range)) + 0xFFFF) & 0xFFFF0000;
  const Eight unless_tiny = greatest >= kLeastGroup ? reals_of(rounded) : Eight{};
  return greatest <= std::numeric_limits<float>::max() ? unless_tiny
                                                       : Eight{} + std::numeric_limits<float>::quiet_NaN();
}

/// In the low byte of each lane.
WICK_VECTORISED inline Words code_of(const float* values, Eight inverse, Coding coding) {
  const Eight scaled = EIGHT_FROM(values) * inverse;
  if (coding != Coding::Nibbles) return bits_of(scaled + (kRounder + kByteBias));
  return nearest_nibble(magnitude_of(scaled)) | bits_of(scaled) >> 31 << 3;
}

WICK_VECTORISED inline Words word_of(const Strip& strip, int64_t word, Eight inverse, Coding coding) {
  const int64_t row = word / kEight * 4 * kEight + word % kEight;
  return low_bytes(code_of(strip.at(row), inverse, coding), code_of(strip.at(row + kEight), inverse, coding),
                   code_of(strip.at(row + 2 * kEight), inverse, coding),
                   code_of(strip.at(row + 3 * kEight), inverse, coding));
}

/// Returns the end of what it has written.
WICK_VECTORISED char* write_group(float* values, int64_t width, const ir::WeightFormat& format, const ByteRange& range,
                                  char* out) {
  const bool has_nibbles = format.coding == Coding::Nibbles;
  const int64_t lines = format.group / (has_nibbles ? 8 : 4);
  char* scales_out = out + lines * width * kFloat;
  for (int64_t column = 0; column < width; column += kEight) {
    const Strip strip{values + column, width, format.group};
    Eight scales = Eight{} + 1;
    if (format.coding != Coding::Integers) {
      rotate_across_rows(strip);
      scales = scales_of(strip, format.coding, range);
    }
    const Eight inverse = scales > 0 ? 1 / scales : Eight{};
    for (int64_t line = 0; line < lines; ++line) {
      WORDS_AT(out + (line * width + column) * kFloat) =
          has_nibbles ? word_of(strip, 2 * line, inverse, format.coding) |
                            word_of(strip, 2 * line + 1, inverse, format.coding) << 4
                      : word_of(strip, line, inverse, format.coding);
    }
    round_to_bf16(reinterpret_cast<const float*>(&scales), kEight, scales_out + 2 * column);
  }
  return scales_out + 2 * width;
}

WICK_VECTORISED void write_pair_rows(const float* values, int64_t rows, int64_t width, int64_t out_step, char* out) {
  for (int64_t row = 0; row < rows; row += 2, out += out_step) {
    for (int64_t column = 0; column < width; column += kEight) {
      const float* first = values + row * width + column;
      WORDS_AT(out + column * kFloat) = nearest_bf16(EIGHT_FROM(first)) >> 16 | nearest_bf16(EIGHT_FROM(first + width));
    }
  }
}

WICK_VECTORISED void write_plain_bytes(const float* values, int64_t count, char* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = static_cast<char>(static_cast<int>(values[i]));
}

}  // namespace

void encode_panel(const Right& source, int64_t column, const ir::WeightFormat& format, const Target& target,
                  char* panel) {
  const Coding coding = format.coding;
  const int64_t width = has_groups(coding) ? target.panel_columns(source.columns - column) : format.panel_columns;
  const int64_t stretch = has_groups(coding) ? format.group : ir::WeightFormat::kRotation;
  std::vector<float> values(stretch * width);
  for (int64_t tap = 0; tap < format.taps; ++tap) {
    Right rows = source;
    rows.data = source.at(tap, 0);
    rows.rows /= format.taps;
    rows.row_step *= format.taps;
    if (coding == Coding::F16) rows.coding = Coding::BF16;  // Their bits come through unchanged, or stay a NaN.
    for (int64_t first = 0; first < rows.rows; first += stretch) {
      const int64_t count = std::min(stretch, rows.rows - first);
      pack_panel(rows, {first, first + count}, column, width, values.data());
      std::fill(values.begin() + count * width, values.end(), 0.0F);
      if (has_groups(coding)) {
        panel = write_group(values.data(), width, format, target.weight_range(), panel);
      } else if (coding == Coding::Pairs) {
        const int64_t line = width * kFloat;
        write_pair_rows(values.data(), count, width, format.taps * line,
                        panel + (first / 2 * format.taps + tap) * line);
      } else if (coding == Coding::I8) {
        write_plain_bytes(values.data(), count * width, panel + first * width);
      } else {
        round_to_bf16(values.data(), count * width, panel + first * width * 2);
      }
    }
  }
}

}  // namespace wick::matrix
