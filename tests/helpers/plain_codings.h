// The arithmetic of each coding, one number at a time: what a row or a column of a product is worth once it is encoded.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "matrix/encoding.h"

namespace wick::test {

using Reals = std::vector<float>;
using Worths = std::vector<double>;

inline float to_bf16(float value) {
  if (!std::isfinite(value) || value == 0) return value;
  const double step = std::ldexp(1.0, std::ilogb(value) - 7);
  return static_cast<float>(std::nearbyint(value / step) * step);
}

inline Reals rotated(Reals values) {
  constexpr size_t kSteps = ir::WeightFormat::kRotation;
  for (size_t i = 0; i < values.size(); ++i) values[i] *= matrix::rotation_factor(static_cast<int64_t>(i % kSteps));
  for (size_t gap = 1; gap < kSteps; gap *= 2) {
    for (size_t i = 0; i < values.size(); ++i) {
      if ((i & gap) == 0)
        std::tie(values[i], values[i + gap]) = std::pair(values[i] + values[i + gap], values[i] - values[i + gap]);
    }
  }
  return values;
}

inline float greatest_magnitude(std::span<const float> values) {
  return std::abs(std::ranges::max(values, {}, [](float value) { return std::abs(value); }));
}

inline float nearest_nibble_value(float magnitude) {
  return static_cast<float>(
      std::ranges::min(kNibbleValues, {}, [&](int value) { return std::abs(value - double{magnitude}); }));
}

/// By how much the group's vectors would be too long for short sums. Each is added up in so many parts.
inline float excess_length(std::span<const float> group, const ByteRange& range, size_t parts) {
  const float greatest = greatest_magnitude(group);
  if (range.longest == 0 || greatest == 0) return 1;
  std::array<std::array<float, 8>, 2> squares{};
  for (size_t step = 0; step < group.size(); ++step) {
    const float value = group[step] * (range.greatest / greatest);
    float& sum = squares.at(matrix::short_lane(static_cast<int64_t>(step))).at(step % parts);
    sum = parts > 1 ? std::fma(value, value, sum) : sum + value * value;
  }
  for (size_t half = 4; half > 0; half /= 2) {
    for (size_t i = 0; i < 2 * half; ++i) squares.at(i / half).at(i % half) += squares.at(i / half).at(i % half + half);
  }
  return std::max(1.0F, std::sqrt(std::max(squares[0][0], squares[1][0])) / range.longest);
}

inline void append_left_group(std::span<const float> group, const ByteRange& range, Worths& worths) {
  const float greatest = greatest_magnitude(group);
  const float excess = excess_length(group, range, 8);
  const float inverse = greatest > 0 ? range.greatest / greatest / excess : 0;
  for (const double value : group)
    worths.push_back(std::nearbyint(value * inverse) * (greatest / range.greatest * excess));
}

inline void append_byte_group(std::span<const float> group, const ByteRange& range, Worths& worths) {
  const float least = greatest_magnitude(group) / range.greatest * excess_length(group, range, 1);
  const float scale =
      to_bf16(least) >= least ? to_bf16(least) : to_bf16(least) + std::ldexp(1.0F, std::ilogb(least) - 7);
  for (const float value : group) worths.push_back(scale > 0 ? std::nearbyint(value * (1 / scale)) * double{scale} : 0);
}

inline void append_nibble_group(std::span<const float> group, Worths& worths) {
  const float start = greatest_magnitude(group) / static_cast<float>(kNibbleValues.back());
  float best = start;
  float most_explained = 0;
  for (const float stretch : matrix::kNibbleStretches) {
    float products = 0;
    float squares = 0;
    for (const float value : group) {
      const float magnitude = std::abs(value) * (stretch / start);
      products += magnitude * nearest_nibble_value(magnitude);
      squares += nearest_nibble_value(magnitude) * nearest_nibble_value(magnitude);
    }
    const float fit = products / squares / stretch;
    if (fit * fit * squares > most_explained)
      std::tie(best, most_explained) = std::pair(fit * start, fit * fit * squares);
  }
  const float scale = to_bf16(best);
  for (const float value : group)
    worths.push_back(
        scale > 0 ? std::copysign(nearest_nibble_value(std::abs(value) * (1 / scale)), value) * double{scale} : 0);
}

/// The sum of a row's worths times a column's is what tiles compute, but for the rounding of f32 sums.
inline Worths worths_of(Reals values, bool is_left, const ir::WeightFormat& format, const Target& target) {
  if (format.coding == Coding::Pairs || (format.coding == Coding::BF16 && !is_left))
    std::ranges::transform(values, values.begin(), to_bf16);
  if (!has_groups(format.coding) || format.coding == Coding::Integers) return {values.begin(), values.end()};
  values.resize(format.groups_in(std::ssize(values)) * format.group);
  values = rotated(std::move(values));
  const ByteRange range = is_left ? target.left_range(format.coding) : target.weight_range();
  Worths worths;
  for (size_t first = 0; first < values.size(); first += format.group) {
    const auto group = std::span(values).subspan(first, format.group);
    if (is_left) {
      append_left_group(group, range, worths);
    } else {
      format.coding != Coding::Nibbles ? append_byte_group(group, range, worths) : append_nibble_group(group, worths);
    }
  }
  return worths;
}

}  // namespace wick::test
