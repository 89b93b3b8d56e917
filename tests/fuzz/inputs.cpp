#include "inputs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

namespace wick::fuzz {
namespace {

double special_real(Dtype dtype, Random& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double huge = dtype == Dtype::F16 ? 65504 : dtype == Dtype::F64 ? 1.7e308 : 3.3e38;
  const double subnormal = dtype == Dtype::F16 ? 1e-6 : dtype == Dtype::F64 ? 1e-310 : 1e-39;
  const double magnitude = random.pick({0.0, 0.0, kInfinity, std::nan(""), huge, subnormal, std::sqrt(huge), 1e-4, 0.5,
                                        1.0, 2.5, 20.0, 88.8, 127.0, 255.0, 5000.0, 16777217.0, 1e10});
  return random.percent(50) ? magnitude : -magnitude;
}

int64_t wrapped(uint64_t bits, Dtype dtype) {
  switch (dtype) {
    case Dtype::I8: return static_cast<int8_t>(bits);
    case Dtype::U8: return static_cast<uint8_t>(bits);
    case Dtype::I16: return static_cast<int16_t>(bits);
    case Dtype::I32: return static_cast<int32_t>(bits);
    case Dtype::Bool: return static_cast<int64_t>(bits & 1);
    default: return static_cast<int64_t>(bits);
  }
}

uint64_t special_integer(Random& random) {
  if (random.percent(30)) return random.word();
  return (uint64_t{1} << random.pick({0, 7, 8, 15, 24, 31, 32, 53, 63})) + random.between(-1, 1);
}

/// Data on which roundings do not average out, and from which exact zeros must come.
class Pattern {
 public:
  explicit Pattern(Random& random)
      : is_constant_(random.percent(12)),
        constant_(random.pick({0.0, 1.0, 0.1, -1.7, 255.0, 100000.7})),
        zero_percent_(random.pick({0, 0, 0, 0, 0, 0, 0, 0, 50, 95})),
        mask_(random.percent(10) ? random.pick({kCross, kCausal, kCentre}) : kAll) {}

  double apply(double plain, int64_t element, Random& random) const {
    if (random.percent(zero_percent_) || (mask_ >> element % kTaps & 1) == 0) return 0;
    return is_constant_ ? constant_ : plain;
  }

 private:
  // Masks of a 3x3 filter.
  static constexpr int kTaps = 9;
  static constexpr int kAll = 0b111'111'111;
  static constexpr int kCross = 0b010'111'010;
  static constexpr int kCausal = 0b000'001'111;
  static constexpr int kCentre = 0b000'010'000;

  bool is_constant_;
  double constant_;
  int zero_percent_;
  int mask_;
};

}  // namespace

int64_t lay_out(Input& input, Random random) {
  const Ints& sizes = input.value.sizes;
  Ints order = random.permutation(std::ssize(sizes));
  if (random.percent(65)) std::ranges::sort(order);
  const bool has_gaps = random.percent(20);
  input.offset = random.percent(20) ? random.between(1, 5) : 0;
  input.strides.resize(sizes.size());
  int64_t stride = 1;
  int64_t last = input.offset;
  for (const int64_t axis : order | std::views::reverse) {
    const int64_t oddity = has_gaps ? random.below(8) : -1;
    if (oddity == 0 || oddity == 1) stride *= 2;
    if (oddity == 2 || oddity == 3) stride += oddity - 1;
    input.strides[axis] = oddity == 4 ? 0 : stride;
    if (oddity != 4) stride *= std::max<int64_t>(sizes[axis], 1);
    last += (sizes[axis] - 1) * input.strides[axis];
  }
  return product(sizes) == 0 ? input.offset : last + 1;
}

void fill(Input& input, int64_t count, bool has_specials, Random& random) {
  const Dtype dtype = input.value.dtype;
  const int special_percent = has_specials ? random.pick({2, 10, 50}) : 0;
  const bool has_ties = random.percent(30);
  const bool is_positive = random.percent(25);
  const Pattern pattern(random);
  for (int64_t element = 0; element < count; ++element) {
    const bool is_special = special_percent != 0 && random.percent(special_percent);
    if (is_real(dtype)) {
      const double plain = has_ties ? static_cast<double>(random.between(-6, 6)) / 2 : random.unit() * 6 - 3;
      const double value = pattern.apply(is_positive ? std::abs(plain) + 0.25 : plain, element, random);
      input.reals.push_back(is_special ? special_real(dtype, random) : value);
    } else {
      const int64_t plain = random.between(is_positive ? 1 : -9, 10);
      input.integers.push_back(wrapped(is_special ? special_integer(random) : plain, dtype));
    }
  }
}

}  // namespace wick::fuzz
