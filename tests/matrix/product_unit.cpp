// Products on made-up targets, whose small caches and odd tiles reach every edge of the blocking at small sizes.
#include "matrix/product.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>

#include "helpers/in_turn.h"
#include "matrix/packing.h"
#include "x86/backend.h"

namespace wick::matrix {
namespace {

/// Of small whole numbers, so that sums are exact in any order.
struct Matrix {
  Matrix(int64_t rows, int64_t columns, bool is_transposed, std::mt19937& random) : values(rows * columns) {
    for (float& value : values) value = static_cast<float>(random() % 7) - 3;
    operand = {values.data(), {rows, columns}, {is_transposed ? 1 : columns, is_transposed ? rows : 1}};
  }
  float operator()(int64_t row, int64_t column) const {
    return values[row * operand.strides[0] + column * operand.strides[1]];
  }

  std::vector<float> values;
  Operand operand;
};

std::vector<float> plain_product(const Matrix& left, const Matrix& right) {
  std::vector<float> sums;
  for (int64_t row = 0; row < left.operand.size(-2); ++row) {
    for (int64_t column = 0; column < right.operand.size(-1); ++column) {
      float& sum = sums.emplace_back();
      for (int64_t step = 0; step < left.operand.size(-1); ++step) sum += left(row, step) * right(step, column);
    }
  }
  return sums;
}

TEST_CASE("a product is right for any tile, any caches and any number of threads") {
  if (host_target().isa == Isa::None) SKIP("this CPU runs no generated code");
  const TileShape tile = GENERATE(TileShape{6, 2}, TileShape{4, 3}, TileShape{5, 1});
  const Caches caches = GENERATE(Caches{}, Caches{4 << 10, 16 << 10});
  const Target target{Isa::Avx2, caches, tile};
  std::mt19937 random(1);
  const auto size = [&] {
    const unsigned most = random() % 2 == 0 ? 8 : 150;
    return static_cast<int64_t>(1 + random() % most);
  };
  for (int trial = 0; trial < 400; ++trial) {
    const int64_t rows = trial % 10 == 0 ? 1 : size();
    const int64_t depth = size();
    const int64_t columns = size();
    const Matrix left(rows, depth, random() % 4 == 0, random);
    const Matrix right(depth, columns, random() % 2 == 0, random);
    Matrix sums(rows, columns, false, random);
    Product product{{sums.operand, left.operand, right.operand}, &x86::tiles_for(target, Coding::F32)};

    struct alignas(kCacheLine) Line {};
    std::vector<Line> panels(blocks_in(packed_elements(depth, columns, target) * kFloat, kCacheLine));
    if (random() % 3 == 0) {
      product.form.right.panel_columns = target.panel_columns(columns);
      pack_weights(right.operand, Coding::F32, product.form.right, target, reinterpret_cast<char*>(panels.data()));
      product.right.data = panels.data();
    }
    std::atomic<bool> has_failed = false;
    InTurn workers(1 + trial % 3);
    multiply(std::array{Task{product, {}, has_failed}}, workers);
    CAPTURE(tile.rows, tile.vectors, caches.second, rows, depth, columns, trial);
    REQUIRE(sums.values == plain_product(left, right));
  }
}

TEST_CASE("the heads of a group take their keys and values in one block") {
  constexpr int64_t kKeys = 500;
  constexpr int64_t kFeatures = 64;
  const auto block_for = [](int64_t members, int64_t rows, bool shares_keys) {
    const auto product = [&](int64_t depth, int64_t columns) {
      const Operand right{nullptr, {2, members, depth, columns}, {1 << 20, shares_keys ? 0 : 1 << 16, columns, 1}};
      return Product{{{nullptr, {2, members, rows, columns}, {}}, {nullptr, {2, members, rows, depth}, {}}, right}};
    };
    std::atomic<bool> has_failed = false;
    const auto softmax = [](const Block&) {};
    return block_of({product(kFeatures, kKeys), softmax, 0, {product(kKeys, kFeatures), {}, has_failed}, false},
                    Target::of(Isa::Avx2));
  };
  CHECK(block_for(4, 1, true).heads == 4);
  CHECK(block_for(7, 2, true).all_rows() == 14);
  CHECK(block_for(4, 1, false).heads == 1);
}

}  // namespace
}  // namespace wick::matrix
