// Random products in every coding, on each target that this CPU can run, against a plain reference.
#include <catch2/catch_get_random_seed.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <numeric>

#include "helpers/coded_products.h"
#include "helpers/in_turn.h"
#include "helpers/plain_codings.h"
#include "random.h"
#include "x86/backend.h"

namespace wick::matrix {
namespace {

using fuzz::Random;
using test::Reals;
using test::Worths;

struct alignas(kCacheLine) CacheLine {};

/// A product of [rows, depth] by [depth, columns], whose values are given as f32.
class CodedProduct {
 public:
  CodedProduct(const Target& target, ir::WeightFormat format, Coding stored, Reals left, Reals right, int64_t depth)
      : target_(target),
        format_(format),
        stored_(stored),
        left_(std::move(left)),
        right_(std::move(right)),
        depth_(depth),
        rows_(std::ssize(left_) / depth),
        columns_(std::ssize(right_) / depth) {}

  [[nodiscard]] Reals run(bool is_packed, bool is_transposed, int64_t threads) const {
    Reals left = left_;
    Reals sums(rows_ * columns_);
    std::vector<char> right = stored_right(is_transposed);
    Product product{{{sums.data(), {rows_, columns_}, {columns_, 1}},
                     {left.data(), {rows_, depth_}, {depth_, 1}},
                     {right.data(), {depth_, columns_}, {is_transposed ? 1 : columns_, is_transposed ? depth_ : 1}},
                     {.right = format_}},
                    &x86::tiles_for(target_, format_.coding)};
    ir::WeightFormat& format = product.form.right;
    std::vector<CacheLine> panels;
    std::vector<CacheLine> words;
    if (is_packed) {
      format.panel_columns = target_.panel_columns(columns_);
      panels.resize(blocks_in(format.packed_bytes(depth_, columns_), kCacheLine));
      for (int64_t share = 0; share < threads; ++share)
        pack_weights(product.right, stored_, format, target_, reinterpret_cast<char*>(panels.data()), share, threads);
      product.right.data = panels.data();
    }
    if (!is_plain(format.coding)) {
      const int64_t count = format.left_words(depth_);
      words.resize(blocks_in(rows_ * count * kFloat, kCacheLine));
      encode_rows(product.left, {0, rows_}, format, target_, reinterpret_cast<char*>(words.data()));
      product.left = {words.data(), {rows_, count}, {count, 1}};
      if (format.coding == Coding::Pairs) product.right.sizes[0] = count;
    }
    std::atomic<bool> has_failed = false;
    InTurn workers(threads);
    multiply(std::array{Task{product, {}, has_failed}}, workers);
    return sums;
  }

  /// The greatest share that a sum takes of what rounding in f32 allows.
  [[nodiscard]] double share_of_rounding(const Reals& sums) const {
    std::vector<Worths> columns(columns_);
    for (int64_t column = 0; column < columns_; ++column) columns[column] = worths(right_, column, false);
    double worst = 0;
    for (int64_t row = 0; row < rows_; ++row) {
      const Worths left = worths(left_, row, true);
      for (int64_t column = 0; column < columns_; ++column) {
        double sum = 0;
        double magnitudes = 0;
        for (size_t step = 0; step < left.size(); ++step) {
          sum += left[step] * columns[column][step];
          magnitudes += std::abs(left[step] * columns[column][step]);
        }
        const double error = std::abs(sums[row * columns_ + column] - sum);
        const int64_t roundings = has_groups(format_.coding) ? format_.groups_in(depth_) + 2 : depth_;
        const double share = error == 0 ? 0 : error / (magnitudes * 0x1p-24 * static_cast<double>(roundings));
        worst = std::isnan(share) ? HUGE_VAL : std::max(worst, share);
      }
    }
    return worst;
  }

 private:
  [[nodiscard]] Worths worths(const Reals& all, int64_t which, bool is_left) const {
    return test::worths_of({all.begin() + which * depth_, all.begin() + (which + 1) * depth_}, is_left, format_,
                           target_);
  }

  [[nodiscard]] std::vector<char> stored_right(bool is_transposed) const {
    const int bytes = unit_bytes(stored_);
    std::vector<char> all(right_.size() * bytes);
    for (int64_t i = 0; i < std::ssize(right_); ++i) {
      const uint32_t bits = test::bits_in(stored_, right_[i]);
      std::memcpy(&all[(is_transposed ? i : i % depth_ * columns_ + i / depth_) * bytes], &bits, bytes);
    }
    return all;
  }

  Target target_;
  ir::WeightFormat format_;
  Coding stored_;
  Reals left_;
  Reals right_;  // Column after column.
  int64_t depth_;
  int64_t rows_;
  int64_t columns_;
};

/// Dense, sparse, constant or with outliers. Each is a value of the coding.
Reals draw_values(Random& random, int64_t count, Coding coding) {
  const int64_t kind = random.below(4);
  Reals values(count);
  for (float& value : values) {
    const auto integer = static_cast<float>(kind == 0 ? 77 : random.between(-128, 127));
    const bool is_rare = random.percent(3);
    value = kind == 1 && !is_rare ? 0 : integer;
    if (coding != Coding::I8) value *= kind == 2 && is_rare ? 16 : 0x1p-6F;
    if (coding == Coding::F32 && kind != 0) value *= static_cast<float>(1 + random.unit());
  }
  return values;
}

ir::WeightFormat draw_format(Random& random, const Target& target) {
  const auto coding = random.pick({Coding::BF16, Coding::F16, Coding::I8, Coding::Pairs, Coding::Bytes,
                                   Coding::ShortBytes, Coding::Nibbles, Coding::Integers});
  if (coding == Coding::Pairs && !target.extensions.has_bf16_dots) return {Coding::BF16};
  if (!has_groups(coding)) return {coding};
  if (coding == Coding::Integers) return {.coding = coding, .group = 32 * random.between(1, 8)};
  return {.coding = coding, .group = 64 * (target.has_short_sums(coding) ? 1 : random.between(1, 4))};
}

/// Of the left operand's integers.
float greatest_integer(const Target& target) { return target.has_byte_dots() ? 128 : 64; }

TEST_CASE("a product in any coding is that of a plain reference", "[codings]") {
  for (const Target& target : test::runnable_targets()) {
    Random random(Catch::getSeed());
    const auto size = [&](int64_t most) { return random.between(1, random.percent(40) ? 8 : most); };
    for (int trial = 0; trial < 150; ++trial) {
      const ir::WeightFormat format = draw_format(random, target);
      const bool is_packed = !is_plain(format.coding) || random.percent(40);
      Coding stored = is_plain(format.coding) ? format.coding : random.pick({Coding::F32, Coding::BF16});
      if (format.coding == Coding::BF16 && is_packed && random.percent(50)) stored = Coding::F32;
      const bool is_exact = format.coding == Coding::Integers;
      if (is_exact) stored = Coding::I8;
      const int64_t rows = size(60);
      const int64_t depth = size(600);
      const int64_t columns = size(330);
      Reals left = draw_values(random, rows * depth, is_exact ? Coding::I8 : Coding::F32);
      for (float& value : left) value = is_exact ? std::floor(value * greatest_integer(target) / 128) : value;
      const CodedProduct product(target, format, stored, left, draw_values(random, columns * depth, stored), depth);
      CAPTURE(name_of(target.isa), target.extensions.byte_dots, name_of(format.coding), rows, depth, columns, trial);
      REQUIRE(product.share_of_rounding(product.run(is_packed, random.percent(50), 1 + trial % 3)) <= 1);
    }
  }
}

TEST_CASE("bytes that are all extreme do not saturate", "[codings]") {
  constexpr int64_t kDepth = 512;
  constexpr int64_t kSteps = ir::WeightFormat::kRotation;
  // They rotate to so many equal values in each 64, and zeros. Two fill one instruction, and all the longest sum.
  const auto extremes = [](int64_t count, int64_t filled, float height) {
    Reals values(count * kDepth);
    for (int64_t step = 0; step < std::ssize(values); ++step) {
      for (int64_t i = 0; i < filled; ++i) {
        const auto place = static_cast<uint64_t>(i % 8 * 8 + i / 8);
        values[step] += (std::popcount(place & step) % 2 == 0 ? height : -height) * rotation_factor(step % kSteps);
      }
    }
    return values;
  };
  for (const Target& target : test::runnable_targets()) {
    for (const auto& [left, right] : {std::pair(1.F, 1.F), {-1.F, 1.F}, {1.F, -1.F}, {-1.F, -1.F}}) {
      for (const Coding coding : {Coding::Bytes, Coding::ShortBytes, Coding::Nibbles}) {
        for (const int64_t filled : {2, 8, 16, 64}) {
          const CodedProduct product(target, {.coding = coding, .group = kSteps}, Coding::F32,
                                     extremes(filled == 16 ? 1 : 7, filled, left), extremes(70, filled, right), kDepth);
          const Reals sums = product.run(true, true, 1);
          CAPTURE(name_of(coding), filled, left, right);
          CHECK(product.share_of_rounding(sums) <= 1);
          CHECK(std::abs(sums[0] / (left * right * static_cast<float>(filled * kDepth) / kSteps) - 1) < 0.2);
        }
      }
      const float a = std::min(127.F, left * greatest_integer(target));
      const float b = std::min(127.F, right * 128);
      const CodedProduct product(target, {.coding = Coding::Integers, .group = 256}, Coding::I8, Reals(7 * kDepth, a),
                                 Reals(70 * kDepth, b), kDepth);
      CHECK(product.run(true, true, 1) == Reals(size_t{7} * 70, a * b * kDepth));
    }
  }
}

TEST_CASE("the tiles of AVX-VNNI are those of AVX-512 VNNI, but for that instruction's prefix", "[codings]") {
  const auto count_in = [](ByteDots dots, uint8_t prefix, size_t opcode_at) {
    const Code& code = *x86::tiles_for(Target::of(Isa::Avx2, {}, {dots}), Coding::Bytes).code;
    const std::span bytes(reinterpret_cast<const uint8_t*>(code.start()), code.mapped_bytes());
    int count = 0;
    for (size_t i = 0; i + opcode_at < bytes.size(); ++i)
      count += bytes[i] == prefix && (bytes[i + 1] & 7) == 2 && bytes[i + opcode_at] == 0x50 ? 1 : 0;
    return count;
  };
  // By rows and vectors, then by the streaming tiles' rows, panels and vectors, and by the words in a round.
  constexpr int kDots = ((1 + 2 + 3 + 4 + 5 + 6) * (1 + 2) + (1 * 4 + 2 * 3 + 3 * 2) * 2) * 8;
  CHECK(count_in(ByteDots::Vex, 0xC4, 3) == kDots);
  CHECK(count_in(ByteDots::Vex, 0x62, 4) == 0);
  CHECK(count_in(ByteDots::Evex, 0x62, 4) == kDots);
}

}  // namespace
}  // namespace wick::matrix
