// Products with LibTorch's weights of four bits, on each target that this CPU can run, against a plain reference.
#include <catch2/catch_get_random_seed.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <numeric>

#include "fuzz/random.h"
#include "helpers/coded_products.h"
#include "helpers/in_turn.h"
#include "x86/backend.h"

namespace wick::matrix {
namespace {

/// Its values have so few bits that the scales fit every coding, and that sums are exact in any order.
class NibbleWeights {
 public:
  NibbleWeights(fuzz::Random& random, ir::WeightFormat format, int64_t depth, int64_t columns)
      : format_(format), depth_(depth), columns_(columns), nibbles_(depth * columns / 2), values_(depth * columns) {
    for (int64_t first = 0; first < depth; first += format.group) {
      for (int64_t column = 0; column < columns; ++column) {
        const double scale = draw_scale(random);
        const double zero = draw_scale(random);
        for (int64_t step = first; step < first + format.group; ++step) {
          const int64_t nibble = random.below(16);
          put(step, column, nibble);
          values_[column * depth + step] = static_cast<double>(nibble - 8) * scale + zero;
        }
      }
    }
  }

  [[nodiscard]] std::vector<float> times(std::vector<float> left, const Target& target, int64_t threads) {
    const int64_t rows = std::ssize(left) / depth_;
    std::vector<float> sums(rows * columns_, NAN);
    const Product product{{{sums.data(), {rows, columns_}, {columns_, 1}},
                           {left.data(), {rows, depth_}, {depth_, 1}},
                           {nibbles_.data(), {depth_, columns_}, {0, 0}},
                           {.right = format_},
                           Operand{scales_.data(), {format_.groups_in(depth_), columns_, 2}, {2 * columns_, 2, 1}}},
                          &x86::tiles_for(target, format_.coding)};
    std::atomic<bool> has_failed = false;
    InTurn workers(threads);
    multiply(std::array{Task{product, {}, has_failed}}, workers);
    return sums;
  }

  [[nodiscard]] int64_t count_wrong(const std::vector<float>& left, const std::vector<float>& sums) const {
    int64_t count = 0;
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      const auto row = left.begin() + i / columns_ * depth_;
      count += sums[i] == std::inner_product(row, row + depth_, values_.begin() + i % columns_ * depth_, 0.) ? 0 : 1;
    }
    return count;
  }

 private:
  /// Appends it to the scales. It is normal in f16.
  float draw_scale(fuzz::Random& random) {
    const float size = static_cast<float>(random.between(1, 127)) / 64;
    const float value = random.percent(50) ? size : -size;
    const uint32_t bits = test::bits_in(format_.coding, value);
    for (int byte = 0; byte < unit_bytes(format_.coding); ++byte)
      scales_.push_back(static_cast<uint8_t>(bits >> 8 * byte));
    return value;
  }

  void put(int64_t step, int64_t column, int64_t nibble) {
    const int64_t place = column % format_.panel_columns;
    const int64_t first = column - place;
    const int64_t half = std::min(format_.panel_columns, columns_ - first) / 2;
    const bool is_whole = 2 * half == format_.panel_columns;
    const bool is_high = is_whole ? place >= half : place % 2 == 1;
    nibbles_[first * depth_ / 2 + step * half + (is_whole ? place % half : place / 2)] |= nibble << (is_high ? 4 : 0);
  }

  ir::WeightFormat format_;
  int64_t depth_;
  int64_t columns_;
  std::vector<uint8_t> nibbles_;
  std::vector<uint8_t> scales_;
  std::vector<double> values_;  // Column after column.
};

TEST_CASE("a product with scaled nibbles is that of a plain reference", "[codings]") {
  const Coding coding = GENERATE(Coding::F32, Coding::BF16, Coding::F16);
  const int64_t block = GENERATE(32, 64);
  const int64_t group = GENERATE(32, 64, 128, 256);
  fuzz::Random random(fuzz::mix(Catch::getSeed(), block * 1000 + group + static_cast<int64_t>(coding)));
  for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7, 20}) {
    const int64_t depth = group * random.between(1, 768 / group);
    const int64_t columns = 16 * random.between(1, 20);
    NibbleWeights weights(random, {.coding = coding, .panel_columns = block, .group = group}, depth, columns);
    std::vector<float> left(rows * depth);
    for (float& value : left) value = static_cast<float>(random.between(-7, 7));
    const int64_t threads = random.between(1, 3);
    for (const Target& target : test::runnable_targets()) {
      CAPTURE(name_of(target.isa), target.caches.first, name_of(coding), block, group, rows, depth, columns, threads);
      REQUIRE(weights.count_wrong(left, weights.times(left, target, threads)) == 0);
    }
  }
}

}  // namespace
}  // namespace wick::matrix
