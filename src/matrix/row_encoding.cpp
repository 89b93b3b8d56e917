// Left operands, which are encoded on every run. The lanes go along the depth.
#include <cmath>
#include <limits>

#include "matrix/encoding.h"
#include "matrix/vector.h"

namespace wick::matrix {
namespace {

constexpr int64_t kRotation = ir::WeightFormat::kRotation;
constexpr int64_t kStretch = kEight * ir::WeightFormat::kLargestGroup;
using Stretch = std::array<float, kStretch>;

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

/// The greater squared length of the two short lanes' vectors, once the values are multiplied by `factor`.
WICK_VECTORISED inline float greater_square(const float* values, int64_t count, float factor) {
  Eight first{};
  Eight second{};
  for (int64_t step = 0; step < count; step += 4 * kEight) {
#pragma GCC unroll 2
    for (const int64_t offset : {int64_t{0}, kEight}) {
      const Eight low = EIGHT_FROM(values + step + offset) * factor;
      const Eight high = EIGHT_FROM(values + step + 2 * kEight + offset) * factor;
      first = multiply_add(low, low, first);
      second = multiply_add(high, high, second);
    }
  }
  Eight both = __builtin_shufflevector(first, second, 0, 1, 2, 3, 8, 9, 10, 11) +
               __builtin_shufflevector(first, second, 4, 5, 6, 7, 12, 13, 14, 15);
  both += __builtin_shufflevector(both, both, 2, 3, 0, 1, 6, 7, 4, 5);
  both += __builtin_shufflevector(both, both, 1, 0, 3, 2, 5, 4, 7, 6);
  return std::max<float>(both[0], both[4]);
}

/// Takes up to eight groups at once, with a lane for the scale of each.
class RowEncoder {
 public:
  RowEncoder(const ir::WeightFormat& format, const Target& target)
      : group_(format.group), is_exact_(format.coding == Coding::Integers), range_(target.left_range(format.coding)) {}

  /// At most kStretch values, which are whole groups.
  WICK_VECTORISED void encode(const float* values, int64_t groups, char* words) const {
    alignas(kCacheLine) Stretch rotated;
    Eight scales = Eight{} + 1;
    Eight inverses = scales;
    if (!is_exact_) {
      Eight greatest{};
      for (int64_t group = 0; group < groups; ++group) {
        Words lanes{};
        for (int64_t step = group * group_; step < (group + 1) * group_; step += kRotation)
          lanes = rotate_along_lanes(values + step, &rotated[step], lanes);
        greatest = with_lane(greatest, group, greatest_lane(lanes));
      }
      values = rotated.data();
      inverses = greatest >= kLeastGroup ? range_.greatest / greatest : Eight{};
      scales = greatest <= std::numeric_limits<float>::max() ? greatest / range_.greatest
                                                             : Eight{} + std::numeric_limits<float>::quiet_NaN();
    }
    if (has_short_sums()) {
      Eight squares{};
      for (int64_t group = 0; group < groups; ++group)
        squares = with_lane(squares, group, greater_square(values + group * group_, group_, inverses[group]));
      const Eight excess = square_root(squares) / range_.longest;
      scales = excess > 1 ? scales * excess : scales;
      inverses = excess > 1 ? inverses / excess : inverses;
    }
    for (int64_t group = 0; group < groups; ++group)
      write_group(values + group * group_, inverses[group], scales[group], words + group * (group_ + 2 * kFloat));
  }

 private:
  [[nodiscard]] bool has_short_sums() const { return range_.longest != 0; }

  WICK_VECTORISED static Eight with_lane(Eight lanes, int64_t lane, float value) {
    return Words{0, 1, 2, 3, 4, 5, 6, 7} == static_cast<uint32_t>(lane) ? Eight{} + value : lanes;
  }

  WICK_VECTORISED static Words rounded(const float* values, float inverse) {
    return bits_of(multiply_add(EIGHT_FROM(values), Eight{} + inverse, Eight{} + kRounder));
  }

  WICK_VECTORISED void write_group(const float* values, float inverse, float scale, char* words) const {
    Words first{};
    Words second{};
    for (int64_t step = 0; step < group_; step += 4 * kEight) {
      const Words a = rounded(values + step, inverse);
      const Words b = rounded(values + step + kEight, inverse);
      const Words c = rounded(values + step + 2 * kEight, inverse);
      const Words d = rounded(values + step + 3 * kEight, inverse);
      first += a + b;
      second += c + d;
      WORDS_AT(words + 4 + step) = low_bytes(a, b, c, d);
    }
    const auto terms = static_cast<uint32_t>(has_short_sums() ? group_ / 2 : group_);
    const uint32_t sum = sum_of_lanes(first + (has_short_sums() ? second << 16 : second));
    uint32_t start = (terms * std::bit_cast<uint32_t>(kRounder) - sum) * kByteBias;
    // Each half must wrap around by itself, so what the low one has carried is taken back.
    if (has_short_sums()) start -= static_cast<uint32_t>(-static_cast<int16_t>(sum) * kByteBias) & 0xFFFF0000;
    std::memcpy(words, &start, sizeof(start));
    std::memcpy(words + 4 + group_, &scale, sizeof(scale));
  }

  int64_t group_;
  bool is_exact_;
  ByteRange range_;
};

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
  const int64_t stretch = is_grouped ? kEight * format.group : kStretch;
  const int64_t row_bytes = format.left_words(depth) * kFloat;
  const int64_t stretch_bytes = format.left_words(stretch) * kFloat;
  const RowEncoder encoder(format, target);
  Stretch gathered;
  for (int64_t row = rows.first; row < rows.end; ++row) {
    const float* start = start_of_row(left, row);
    char* next = words + row * row_bytes;
    for (int64_t first = 0; first < depth; first += stretch, next += stretch_bytes) {
      const int64_t count = std::min(stretch, depth - first);
      const float* values = start + first * stride;
      const int64_t padded = is_grouped ? round_up(count, format.group) : count;
      if (stride != 1 || count < padded) {
        if (stride == 1) {
          std::copy_n(values, count, gathered.begin());
        } else {
          for (int64_t step = 0; step < count; ++step) gathered[step] = values[step * stride];
        }
        std::fill(gathered.begin() + count, gathered.begin() + padded, 0.0F);
        values = gathered.data();
      }
      is_grouped ? encoder.encode(values, padded / format.group, next) : write_pairs(values, count, next);
    }
  }
}

}  // namespace wick::matrix
