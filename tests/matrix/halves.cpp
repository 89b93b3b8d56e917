// Products, attention and convolutions in bf16 and f16.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "helpers/rounding.h"

namespace wick::test {
namespace {

using at::Tensor;

TEST_CASE("a product of halves compiles whole, and rounds once") {
  const at::ScalarType dtype = GENERATE(at::kBFloat16, at::kHalf);
  const auto [depth, columns] = GENERATE(table<int64_t, int64_t>({{1, 9}, {70, 1}, {37, 3}, {64, 80}, {403, 347}}));
  const bool freezes = GENERATE(false, true);
  const Tensors weights{at::randn({columns, depth}, dtype), at::randn({depth, columns}, dtype).t(),
                        at::randn({columns, depth + 3}, dtype).narrow(1, 1, depth)};
  const Tensor bias = at::randn({columns}, dtype);
  const auto fast = compile([](const Tensor& x, const Tensor& w, const Tensor& b) { return at::linear(x, w, b); },
                            {.recompile_limit = 64, .freeze_weights = freezes, .weights = weights});
  for (const int64_t rows : {60, 1, 5, 13}) {
    for (const Tensor& weight : weights) {
      CAPTURE(dtype, rows, depth, columns, freezes, weight.strides());
      const Tensor x = at::randn({rows, depth}, dtype);
      const Tensor y = fast(x, weight, bias);
      REQUIRE(y.dtype() == dtype);
      CHECK(is_rounded_once(y, at::linear(in_f64(x), in_f64(weight), in_f64(bias))));
    }
  }
  CHECK(fast.is_whole());
}

TEST_CASE("a batch of short dot products is one kernel with what follows it") {
  const at::ScalarType dtype = GENERATE(at::kFloat, at::kBFloat16);
  const auto fast = compile([](const Tensor& a, const Tensor& b) { return a.bmm(b).neg(); });
  for (const auto& [batch, rows, depth] : {std::array{50, 2, 32}, {17, 3, 67}, {2, 9, 300}, {40, 1, 8}}) {
    const Tensor a = at::randn({batch, rows, depth}, dtype);
    const Tensor b = at::randn({batch, depth, 1}, dtype);
    CHECK(is_rounded_once(fast(a, b), in_f64(a).bmm(in_f64(b)).neg()));
  }
  CHECK(fast.is_whole());
  if (generates_code()) CHECK(fast.stats().kernel_launches == fast.stats().calls);
}

TEST_CASE("a convolution of halves compiles whole, and rounds once") {
  const at::ScalarType dtype = GENERATE(at::kBFloat16, at::kHalf);
  const auto [channels, filters, taps, groups] = GENERATE(table<int64_t, int64_t, int64_t, int64_t>(
      {{3, 24, 3, 1}, {33, 40, 3, 1}, {64, 70, 1, 1}, {96, 64, 3, 2}, {16, 16, 3, 16}, {8, 2, 3, 1}}));
  const Tensor weight = at::randn({filters, channels / groups, taps, taps}, dtype);
  const auto convolve = [groups = groups](const Tensor& x, const Tensor& w) {
    return at::conv2d(x, w, {}, 1, 1, 1, groups);
  };
  const auto fast = compile(convolve, {.freeze_weights = GENERATE(false, true), .weights = {weight}});
  for (const int64_t side : {9, 12}) {
    CAPTURE(dtype, channels, filters, groups, side);
    const Tensor x = at::randn({2, channels, side, 7}, dtype);
    CHECK(is_rounded_once(fast(x, weight), convolve(in_f64(x), in_f64(weight))));
  }
  CHECK(fast.is_whole());
}

TEST_CASE("attention on halves compiles whole, and rounds once") {
  const at::ScalarType dtype = GENERATE(at::kBFloat16, at::kHalf);
  const int64_t rows = GENERATE(1, 50);
  const auto attend = [](const Tensor& q, const Tensor& k, const Tensor& v) {
    return at::scaled_dot_product_attention(q, k, v, {}, 0, q.size(2) > 1, {}, true);
  };
  const auto fast = compile(attend);
  const Tensor q = at::randn({1, 6, rows, 20}, dtype);
  const Tensors memory = at::randn({2, 2, 50, 20}, dtype).chunk(2);
  CHECK(is_rounded_once(fast(q, memory[0], memory[1]), attend(in_f64(q), in_f64(memory[0]), in_f64(memory[1]))));
  CHECK(fast.is_whole());
}

}  // namespace
}  // namespace wick::test
