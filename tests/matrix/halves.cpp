// Products, attention and convolutions in bf16 and f16, and of weights that their owner has quantised.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "helpers/subject.h"
#include "ir/tolerance.h"

namespace wick::test {
namespace {

using at::Tensor;

/// Whether each element is the exact one, rounded once, but for what adding in f32 costs.
bool is_rounded_once(const Tensor& actual, const Tensor& exact) {
  const double rounding = tolerance_of(static_cast<Dtype>(actual.scalar_type())).rounding;
  // The reference backend is eager, which rounds on the way too.
  const double of_largest = generates_code() ? tolerance_of(Dtype::F32).few_operators : 4 * rounding;
  return actual.to(at::kDouble).isclose(exact, rounding / 2, of_largest * exact.abs().max().item<double>()).all().item<bool>();
}

Tensor in_f64(const Tensor& x) { return x.to(at::kDouble); }

Tensor random_bytes(at::IntArrayRef sizes) { return at::randint(-128, 128, sizes, at::kChar); }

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

TEST_CASE("a convolution of halves compiles whole, and rounds once") {
  const at::ScalarType dtype = GENERATE(at::kBFloat16, at::kHalf);
  const auto [channels, filters, taps, groups] = GENERATE(table<int64_t, int64_t, int64_t, int64_t>(
      {{3, 24, 3, 1}, {33, 40, 3, 1}, {64, 70, 1, 1}, {96, 64, 3, 2}, {16, 16, 3, 16}, {8, 2, 3, 1}}));
  const Tensor weight = at::randn({filters, channels / groups, taps, taps}, dtype);
  const auto convolve = [groups = groups](const Tensor& x, const Tensor& w) { return at::conv2d(x, w, {}, 1, 1, 1, groups); };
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

TEST_CASE("_int_mm is exact, whatever the operands") {
  const auto [rows, depth, columns] =
      GENERATE(table<int64_t, int64_t, int64_t>({{1, 1, 5}, {3, 200, 1}, {2, 100, 70}, {50, 2500, 70}}));
  const Tensors weights{random_bytes({columns, depth}).t(), random_bytes({depth, columns}),
                        at::full({depth, columns}, -128, at::kChar), at::full({depth, columns}, 127, at::kChar)};
  const auto fast = compile([](const Tensor& a, const Tensor& b) { return at::_int_mm(a, b); },
                            {.freeze_weights = GENERATE(false, true), .weights = weights});
  const auto rounding = compile(fast.original, {.freeze_weights = true, .weights = weights, .precision = Precision::Int4});
  if (!generates_code()) SKIP("LibTorch's own kernel may saturate");
  for (const Tensor& a : {random_bytes({rows, depth}), at::full({rows, depth}, -128, at::kChar), at::full({rows, depth}, 127, at::kChar)}) {
    for (const Tensor& b : weights) {
      const Tensor exact = in_f64(a).mm(in_f64(b)).to(at::kInt);
      CHECK(fast(a, b).equal(exact));
      CHECK(rounding(a, b).equal(exact));
    }
  }
  CHECK(fast.is_whole());
}

TEST_CASE("int8 weights are read as they are stored") {
  constexpr int64_t kDepth = 512;
  constexpr int64_t kColumns = 1024;
  const at::ScalarType dtype = GENERATE(at::kFloat, at::kBFloat16);
  const Tensor weight = random_bytes({kColumns, kDepth});
  const Tensor scales = at::rand({kColumns}, dtype);
  const std::array<Unary, 4> forms{
      [&](const Tensor& x) { return at::_weight_int8pack_mm(x, weight, scales); },
      [&](const Tensor& x) { return at::linear(x, weight.to(dtype) * scales.unsqueeze(1)); },
      [&](const Tensor& x) { return x.mm(scales * weight.t()); },
      [&](const Tensor& x) { return (x.to(at::kFloat).mm(weight.t().to(at::kFloat)) * scales).to(dtype); }};
  const int form = GENERATE(0, 1, 2, 3);
  const bool freezes = GENERATE(false, true);
  const auto fast = compile(forms.at(form), {.freeze_weights = freezes, .weights = {weight, scales}});
  for (const int64_t rows : {1, 30}) {
    CAPTURE(dtype, form, freezes, rows);
    const Tensor x = at::randn({rows, kDepth}, dtype);
    const Tensor exact = in_f64(x).mm(in_f64(weight).t()) * in_f64(scales);
    CHECK(is_rounded_once(fast(x), exact));
  }
  CHECK(fast.is_whole());
  CHECK(fast.stats().memory_bytes < (freezes ? 2 : 1) * kDepth * kColumns);
}

TEST_CASE("a scale is moved past a product only where that changes nothing") {
  const Tensor weight = random_bytes({40, 24});
  const Tensor x = at::randn({3, 24});
  const auto fast = compile([](const Tensor& a, const Tensor& w, const Tensor& s) { return at::linear(a, w.to(at::kFloat) * s); });
  CHECK_THAT(fast, MatchesEagerOn(x, weight, at::rand({24})));
  CHECK_THAT(fast, MatchesEagerOn(x, weight, at::rand({40, 24})));
  CHECK_THAT(fast, MatchesEagerOn(x, weight, at::full({40, 1}, INFINITY)));
  CHECK_THAT(fast, MatchesEagerOn(x * 1e37, weight, at::full({40, 1}, 1e-20)));

  const auto rewrites = compile([](const Tensor& a, const Tensor& w) {
    const Tensor own = w.clone();
    const Tensor wide = own.to(at::kFloat);
    const Tensor other = own.to(at::kFloat);
    own.select(0, 0).zero_();
    other.select(0, 1).zero_();
    return at::linear(a, wide) + at::linear(a, other) + own.sum();
  });
  CHECK_THAT(rewrites, MatchesEagerOn(x, weight));
}

}  // namespace
}  // namespace wick::test
