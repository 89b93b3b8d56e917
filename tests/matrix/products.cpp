// Matrix products.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/guarded_allocator.h"
#include "helpers/scopes.h"
#include "helpers/sums.h"
#include "helpers/threads.h"

namespace wick::test {
namespace {

using at::Tensor;
using Catch::Matchers::Equals;

Tensor product(const Tensor& a, const Tensor& b) { return at::matmul(a, b); }

/// Row-major, column-major, with gaps between rows, with gaps between all elements, and with one row repeated.
Tensors in_every_layout(int64_t rows, int64_t columns) {
  return {at::rand({rows, columns}), at::rand({columns, rows}).t(), at::rand({rows, columns + 3}).narrow(1, 2, columns),
          at::rand({rows, columns, 2}).select(2, 1), at::rand({columns}).expand({rows, columns})};
}

TEST_CASE("a product reads operands of any layout and size") {
  const int64_t rows = GENERATE(1, 2, 3, 5, 6, 7, 13, 50);
  const auto [depth, columns] = GENERATE(std::pair<int64_t, int64_t>{1, 9}, std::pair<int64_t, int64_t>{7, 1},
                                         std::pair<int64_t, int64_t>{37, 24}, std::pair<int64_t, int64_t>{403, 347});
  const bool freezes = GENERATE(false, true);
  CAPTURE(rows, depth, columns, freezes);
  const Tensors weights = in_every_layout(depth, columns);
  const auto fast = compile(product, {.recompile_limit = 64, .freeze_weights = freezes, .weights = weights});
  for (const Tensor& a : in_every_layout(rows, depth)) {
    for (const Tensor& b : weights) CHECK_THAT(difference(fast(a, b), product(a, b)), Equals(""));
  }
  CHECK(fast.is_whole());
}

TEST_CASE("a product keeps the accuracy promise") {
  const int64_t rows = GENERATE(1, 4, 40);
  const int64_t depth = GENERATE(100, 384, 5000);
  const bool freezes = GENERATE(false, true);
  CAPTURE(rows, depth, freezes);
  const Tensors weights{at::rand({depth, 150}), at::rand({150, depth}).t(), at::randn({150, depth}).t()};
  const auto fast = compile(product, {.freeze_weights = freezes, .weights = weights});
  for (const Tensor& b : weights) CHECK(ProductErrors(fast, at::rand({rows, depth}), b).share_of_usual() <= 1);
}

TEST_CASE("a long sum of equal terms keeps the accuracy promise") {
  const int64_t depth = GENERATE(384, 2048, 3000);
  const Tensor weight = at::ones({GENERATE(1, 800), depth});
  const auto fast = compile(product, {.freeze_weights = GENERATE(false, true), .weights = {weight}});
  CAPTURE(weight.sizes());
  CHECK(ProductErrors(fast, at::full({depth}, 1.1), weight.t()).share_of_usual() <= 1);
}

TEST_CASE("a thin product of equal terms keeps the accuracy promise") {
  const auto [rows, columns] = GENERATE(table<int64_t, int64_t>({{1, 160}, {2, 160}, {4, 160}, {10, 160}, {160, 1}}));
  const bool freezes = GENERATE(false, true);
  for (const int64_t depth : {64, 128, 256, 500, 1000}) {
    const auto equal_rows = [&](int64_t count) { return (at::rand({count, 1}) + 1).repeat({1, depth}); };
    const Tensors weights{equal_rows(columns).t(), equal_rows(columns).t().contiguous()};
    const auto fast = compile(product, {.freeze_weights = freezes, .weights = weights});
    CAPTURE(rows, depth, columns, freezes);
    for (const Tensor& b : weights) CHECK(ProductErrors(fast, equal_rows(rows), b).share_of_usual() <= 1);
  }
}

TEST_CASE("a product keeps the accuracy promise where every rounding goes the same way") {
  const int64_t rows = GENERATE(1, 40);
  const int64_t depth = GENERATE(3, 384, 5000);
  // After the first, each term is just under half of the last place of the sum.
  const Tensor x = at::full({rows, depth}, 0x1.Fp-25);
  x.select(1, 0).fill_(1);
  const Tensors weights{at::ones({depth, 150}), at::ones({150, depth}).t()};
  const auto fast = compile(product, {.freeze_weights = GENERATE(false, true), .weights = weights});
  CAPTURE(rows, depth);
  for (const Tensor& b : weights) CHECK(ProductErrors(fast, x, b).share_of_promise() <= 1);
}

TEST_CASE("a product's small elements are as accurate as its large ones") {
  const int64_t rows = GENERATE(3, 40);
  const auto scales = [](int64_t count) { return (at::randn({count, 1}) * 8).exp(); };
  const Tensor x = at::randn({rows, 500}) * scales(rows) * (at::rand({rows, 500}) < 0.1);
  const Tensor weight = at::randn({70, 500}) * scales(70) * (at::rand({70, 500}) < 0.1);
  CHECK(ProductErrors(compile(product), x, weight.t()).share_of_usual() <= 1);
}

TEST_CASE("a product has NaN and infinities where eager has them") {
  const Tensor a = at::randn({9, 20});
  const Tensor b = at::randn({20, 19});
  a[2][19] = INFINITY;
  a[4].zero_();
  b[0][18] = -INFINITY;
  b[7][3] = NAN;
  const auto fast = compile(product);
  CHECK_THAT(fast, MatchesEagerOn(a, b));
  CHECK_THAT(fast, MatchesEagerOn(a[2], b));
}

TEST_CASE("a product stays inside its operands") {
  const int64_t rows = GENERATE(1, 3, 5, 11);
  const int64_t columns = GENERATE(3, 8, 21, 141);
  const bool is_transposed = GENERATE(false, true);
  constexpr int64_t kDepth = 13;
  const ScopedGuardPages guarded(GENERATE(false, true));
  const Tensor a = at::randn({rows, kDepth});
  const Tensor b = at::randn({kDepth, columns});
  const Tensor weight = is_transposed ? b.view({columns, kDepth}).t() : b;
  CHECK_THAT(difference(compile(product)(a, weight), product(a, weight)), Equals(""));
}

TEST_CASE("bias, activation and residual join the product, for any number of rows") {
  const Tensor weight = at::randn({45, 45});
  const Tensor bias = at::randn({45});
  const auto fast = compile([&](const Tensor& x) { return at::gelu(at::linear(x, weight, bias)) + x; });
  for (const int64_t rows : {4, 9, 2, 700}) CHECK_THAT(fast, MatchesEagerOn(at::randn({2 + rows % 3, rows, 45})));
  CHECK(fast.stats().compiles == 2);
  CHECK(fast.launches_per_call(1));
}

TEST_CASE("linear is one operator in its usual form, and several in any other") {
  const Tensor weight = at::rand({7, 5});
  const Tensor bias = GENERATE(false, true) ? at::rand({7}) : Tensor();
  const auto usual = compile([&](const Tensor& x) { return at::linear(x, weight, bias); });
  for (const Tensor& x : {at::rand({5, 3}).t(), at::rand({1, 1, 5}), at::rand({2, 1, 3, 5})}) {
    CHECK_THAT(usual, MatchesEagerOn(x));
    CHECK(usual(x)._version() == at::linear(x, weight, bias)._version());
  }
  CHECK(usual.stats().compiled_ops == usual.stats().calls);

  const auto other = compile([&](const Tensor& x, const Tensor& b) { return at::linear(x, weight, b); });
  CHECK_THAT(other, MatchesEagerOn(at::rand({5}), at::rand({7})));
  CHECK_THAT(other, MatchesEagerOn(at::rand({3, 2, 5}).transpose(0, 1), at::rand({7})));
  CHECK_THAT(other, MatchesEagerOn(at::rand({3, 5}), at::rand({3, 1})));
  CHECK(other.is_whole());
  CHECK_THROWS_AS(other(at::rand({3, 4}), at::rand({7})), c10::Error);
}

TEST_CASE("products of one input are one step") {
  const Tensors weights{at::randn({24, 16}), at::randn({8, 16}), at::randn({8, 16})};
  const auto fast = compile([&](const Tensor& x) {
    return Tensors{at::linear(x, weights[0]) * 2, at::linear(x, weights[1]), at::linear(x, weights[2]).relu()};
  });
  CHECK_THAT(fast, MatchesEagerOn(at::randn({10, 16})));
  CHECK(fast.launches_per_call(1));
}

TEST_CASE("a product does not wait for a write to its operand") {
  const auto fast = compile([](const Tensor& x) {
    const Tensor a = x + 1;
    const Tensor square = a.mm(a);
    a[0].zero_();
    return square.relu() + a.mm(square);
  });
  CHECK_THAT(fast, MatchesEagerOn(at::randn({9, 9})));
  CHECK(fast.is_whole());
}

TEST_CASE("the input side of a recurrent layer is one product") {
  constexpr int64_t kSteps = 5;
  const int64_t batch = GENERATE(1, 3);
  const int64_t time_axis = GENERATE(0, 1);
  const Tensor input_weight = at::randn({20, 12});
  const Tensor state_weight = at::randn({20, 20}) / 4;
  const auto fast = compile([&](const Tensor& x, Tensor state) {
    for (const Tensor& step : x.unbind(time_axis))
      state = (at::linear(step, input_weight) + at::linear(state, state_weight)).tanh();
    return state;
  });
  CHECK_THAT(fast, MatchesEagerOn(at::randn({kSteps, batch, 12}).transpose(0, time_axis).contiguous(),
                                  at::randn({batch, 20})));
  CHECK(fast.launches_per_call(1 + kSteps));
}

TEST_CASE("a product has the same bits on any number of threads") {
  const auto [batch, rows, depth, columns] = GENERATE(table<int64_t, int64_t, int64_t, int64_t>({{1, 1, 300, 3001},
                                                                                                 {1, 3, 700, 250},
                                                                                                 {1, 333, 300, 17},
                                                                                                 {1, 13, 9000, 16},
                                                                                                 {1, 20, 700, 900},
                                                                                                 {1, 50, 300, 150},
                                                                                                 {5, 31, 300, 70},
                                                                                                 {3, 200, 300, 190},
                                                                                                 {41, 30, 300, 70}}));
  CAPTURE(batch, rows, depth, columns);
  const Tensor a = at::randn({batch, rows, depth});
  const Tensors weights{at::randn({batch, depth, columns}), at::randn({batch, columns, depth}).mT()};
  const auto fast = compile(product, {.freeze_weights = GENERATE(false, true), .weights = weights});
  for (const Tensor& b : weights) {
    CHECK(is_same_on_any_threads([&] { return fast(a, b); }));
    const ScopedThreads threads(3);
    CHECK(ProductErrors(fast, a, b).share_of_usual() <= 1);
  }
  CHECK(fast.launches_per_call(1));
}

}  // namespace
}  // namespace wick::test
