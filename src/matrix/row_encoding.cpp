// Left operands, which are encoded on every run. The lanes go along the depth.
#include <cmath>
#include <limits>

#include "matrix/encoding.h"
#include "matrix/vector.h"

namespace wick::matrix {
namespace {

constexpr int64_t kRotation = ir::WeightFormat::kRotation;
using GroupValues = std::array<float, ir::WeightFormat::kLargestGroup>;

constexpr auto kRotationFactors = [] {
  std::array<float, kRotation> factors{};
  for (int64_t step = 0; step < kRotation; ++step) factors.at(step) = rotation_factor(step);
  return factors;
}();

/// Returns the greater of `greatest` and the results' magnitudes.
WICK_VECTORISED inline Words rotate_along_lanes(const float* values, float* rotated, Words greatest) {
  Eight all[kEight];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attributes
#pragma GCC unroll 8
  for (int64_t i = 0; i < kEight; ++i) {
    Eight v = EIGHT_FROM(values + i * kEight) * EIGHT_FROM(&kRotationFactors[i * kEight]);
    v = multiply_add(v, Eight{1, -1, 1, -1, 1, -1, 1, -1}, __builtin_shufflevector(v, v, 1, 0, 3, 2, 5, 4, 7, 6));
    v = multiply_add(v, Eight{1, 1, -1, -1, 1, 1, -1, -1}, __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5));
    all[i] = multiply_add(v, Eight{1, 1, 1, 1, -1, -1, -1, -1}, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
  }
#pragma GCC unroll 3
  for (int64_t gap = 1; gap < kEight; gap *= 2) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < kEight; ++i) {
      if ((i & gap) != 0) continue;
      const Eight difference = all[i] - all[i | gap];
      all[i] += all[i | gap];
      all[i | gap] = difference;
    }
  }
#pragma GCC unroll 8
  for (int64_t i = 0; i < kEight; ++i) {
    EIGHT_AT(rotated + i * kEight) = all[i];
    greatest = greater_magnitude(greatest, all[i]);
  }
  return greatest;
}

WICK_VECTORISED inline float greatest_lane(Words lanes) {
  lanes = greater_magnitude(lanes, reals_of(__builtin_shufflevector(lanes, lanes, 4, 5, 6, 7, 0, 1, 2, 3)));
  lanes = greater_magnitude(lanes, reals_of(__builtin_shufflevector(lanes, lanes, 2, 3, 0, 1, 6, 7, 4, 5)));
  return reals_of(greater_magnitude(lanes, reals_of(__builtin_shufflevector(lanes, lanes, 1, 0, 3, 2, 5, 4, 7, 6))))[0];
}

WICK_VECTORISED inline uint32_t sum_of_lanes(Words lanes) {
  lanes += __builtin_shufflevector(lanes, lanes, 4, 5, 6, 7, 0, 1, 2, 3);
  lanes += __builtin_shufflevector(lanes, lanes, 2, 3, 0, 1, 6, 7, 4, 5);
  return lanes[0] + lanes[1];
}

WICK_VECTORISED void encode_group(const float* values, const ir::WeightFormat& format, float greatest_byte,
                                  char* words) {
  const int64_t count = format.group;
  alignas(kCacheLine) GroupValues rotated;
  float scale = 1;
  float inverse = 1;
  if (!format.is_exact) {
    Words lanes{};
    for (int64_t step = 0; step < count; step += kRotation)
      lanes = rotate_along_lanes(values + step, &rotated[step], lanes);
    values = rotated.data();
    const float greatest = greatest_lane(lanes);
    scale = std::isfinite(greatest) ? greatest / greatest_byte : std::numeric_limits<float>::quiet_NaN();
    inverse = greatest >= kLeastGroup ? greatest_byte / greatest : 0;
  }
  Words sums{};
  for (int64_t step = 0; step < count; step += 4 * kEight) {
    const Words a = bits_of(multiply_add(EIGHT_FROM(values + step), Eight{} + inverse, Eight{} + kRounder));
    const Words b = bits_of(multiply_add(EIGHT_FROM(values + step + kEight), Eight{} + inverse, Eight{} + kRounder));
    const Words c =
        bits_of(multiply_add(EIGHT_FROM(values + step + 2 * kEight), Eight{} + inverse, Eight{} + kRounder));
    const Words d =
        bits_of(multiply_add(EIGHT_FROM(values + step + 3 * kEight), Eight{} + inverse, Eight{} + kRounder));
    sums += a + b + c + d;
    WORDS_AT(words + 4 + step) = low_bytes(a, b, c, d);
  }
  const uint32_t sum = sum_of_lanes(sums) - static_cast<uint32_t>(count) * std::bit_cast<uint32_t>(kRounder);
  const uint32_t start = 0 - sum * kByteBias;
  std::memcpy(words, &start, sizeof(start));
  std::memcpy(words + 4 + count, &scale, sizeof(scale));
}

WICK_VECTORISED inline Words pairs_of(const float* values) {
  const Eight low = EIGHT_FROM(values);
  const Eight high = EIGHT_FROM(values + kEight);
  return nearest_bf16(__builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14)) >> 16 |
         nearest_bf16(__builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15));
}

WICK_VECTORISED void write_pairs(const float* values, int64_t count, char* halves) {
  int64_t step = 0;
  for (; step + 2 * kEight <= count; step += 2 * kEight) WORDS_AT(halves + 2 * step) = pairs_of(values + step);
  if (step == count) return;
  std::array<float, 2 * kEight> rest{};
  std::copy(values + step, values + count, rest.begin());
  const Words last = pairs_of(rest.data());
  std::memcpy(halves + 2 * step, &last, round_up(count - step, 2) * 2);
}

const float* start_of_row(const Operand& left, int64_t row) {
  const auto* start = static_cast<const float*>(left.data);
  for (int axis = left.sizes.size() - 2; row > 0; row /= left.sizes[axis--])
    start += row % left.sizes[axis] * left.strides[axis];
  return start;
}

}  // namespace

void round_to_bf16(const float* values, int64_t count, char* halves) { write_pairs(values, count, halves); }

void encode_rows(const Operand& left, Interval rows, const ir::WeightFormat& format, const Target& target,
                 char* words) {
  const int64_t depth = left.size(-1);
  const int64_t stride = left.stride(-1);
  const bool is_grouped = has_groups(format.coding);
  const int64_t stretch = is_grouped ? format.group : ir::WeightFormat::kLargestGroup;
  const int64_t row_bytes = format.left_words(depth) * kFloat;
  const int64_t stretch_bytes = format.left_words(stretch) * kFloat;
  GroupValues gathered;
  for (int64_t row = rows.first; row < rows.end; ++row) {
    const float* start = start_of_row(left, row);
    char* next = words + row * row_bytes;
    for (int64_t first = 0; first < depth; first += stretch, next += stretch_bytes) {
      const int64_t count = std::min(stretch, depth - first);
      const float* values = start + first * stride;
      if (stride != 1 || (is_grouped && count < stretch)) {
        for (int64_t step = 0; step < count; ++step) gathered[step] = values[step * stride];
        std::fill(gathered.begin() + count, gathered.begin() + stretch, 0.0F);
        values = gathered.data();
      }
      is_grouped ? encode_group(values, format, static_cast<float>(target.greatest_byte()), next)
                 : write_pairs(values, count, next);
    }
  }
}

}  // namespace wick::matrix
