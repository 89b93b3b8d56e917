// Convolutions, and the layout of what lies between them.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/guarded_allocator.h"
#include "helpers/scopes.h"
#include "helpers/sums.h"
#include "helpers/threads.h"

namespace wick::test {
namespace {

using at::Tensor;
using Catch::Matchers::Equals;
using Pair = std::array<int64_t, 2>;

struct Shape {
  int64_t channels;
  int64_t filters;
  Pair taps;
  Pair stride{1, 1};
  Pair padding{0, 0};
  Pair dilation{1, 1};
  int64_t groups = 1;
};

constexpr std::array kShapes{
    Shape{1, 1, {1, 1}},
    Shape{3, 20, {7, 7}, {2, 2}, {3, 3}},
    Shape{5, 7, {2, 3}, {1, 3}, {4, 0}, {3, 2}},
    Shape{19, 33, {1, 1}, {2, 2}},
    Shape{24, 40, {3, 3}, {1, 1}, {1, 1}},
    Shape{16, 17, {3, 3}, {1, 1}, {0, 2}},
    Shape{136, 16, {3, 3}, {2, 1}, {1, 1}},
    Shape{12, 18, {3, 3}, {1, 1}, {1, 1}, {1, 1}, 3},
    Shape{32, 48, {3, 3}, {1, 1}, {1, 1}, {1, 1}, 2},
    Shape{11, 11, {3, 3}, {2, 2}, {1, 1}, {1, 1}, 11},
    Shape{4, 12, {5, 2}, {1, 1}, {0, 0}, {2, 2}, 4},
    Shape{9, 9, {9, 9}, {1, 1}, {4, 4}, {1, 1}, 9},
    Shape{40, 40, {3, 3}, {2, 1}, {1, 3}, {1, 2}, 40},
    Shape{152, 152, {5, 5}, {1, 1}, {2, 2}, {1, 1}, 152},
    Shape{8, 8, {1, 1}, {1, 1}, {0, 0}, {1, 1}, 8},
    Shape{18, 24, {3, 2}, {1, 1}, {1, 1}, {1, 1}, 6},
};

Tensor padded(const Tensor& x, const Tensor& weight) { return at::conv2d(x, weight, {}, 1, 1); }

TEST_CASE("a convolution of any shape and layout matches eager") {
  const size_t number = GENERATE(Catch::Generators::range(size_t{0}, kShapes.size()));
  const at::MemoryFormat format = GENERATE(at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast);
  const bool freezes = GENERATE(false, true);
  CAPTURE(number, format, freezes);
  const Shape& s = kShapes[number];
  const Tensor weight = at::randn({s.filters, s.channels / s.groups, s.taps[0], s.taps[1]});
  const Tensor bias = at::randn({s.filters});
  const auto fast = compile(
      [&](const Tensor& x) { return at::conv2d(x, weight, bias, s.stride, s.padding, s.dilation, s.groups).relu(); },
      {.freeze_weights = freezes, .weights = {weight, bias}});
  for (const auto& [images, height, width] : {std::array{2, 11, 14}, {3, 13, 10}, {2, 31, 23}}) {
    CHECK_THAT(fast, MatchesEagerOn(at::randn({images, s.channels, height, width}).contiguous(format)));
  }
  CHECK(fast.is_whole());
  CHECK(fast.stats().compiles == 2);
}

TEST_CASE("a convolution in one dimension matches eager") {
  const int64_t groups = GENERATE(1, 2, 10);
  const Tensor weight = at::randn({20, 10 / groups, 5});
  const auto fast = compile([&](const Tensor& x) { return at::conv1d(x, weight, {}, 2, 3, 2, groups); });
  CHECK_THAT(fast, MatchesEagerOn(at::randn({2, 10, 41})));
  CHECK_THAT(fast, MatchesEagerOn(at::randn({2, 41, 10}).transpose(1, 2)));
  CHECK(fast.is_whole());
}

TEST_CASE("a convolution stays inside its image") {
  const int64_t channels = GENERATE(3, 16);
  const ScopedGuardPages guarded(GENERATE(false, true));
  const Tensor x = at::randn({1, 9, 7, channels}).permute({0, 3, 1, 2});
  const Tensor weight = at::randn({16, channels, 3, 3});
  CHECK_THAT(difference(compile(padded, {.freeze_weights = true, .weights = {weight}})(x, weight), padded(x, weight)),
             Equals(""));
}

TEST_CASE("a weight that is channels-last only by its gaps gives eager's strides") {
  const Tensor weight = at::randn({40}).as_strided({8, 1, 1}, {5, 3, 4});
  const auto fast = compile([&](const Tensor& x) { return at::conv1d(x, weight); });
  for (const int64_t batch : {1, 2}) CHECK_THAT(fast, MatchesEagerOn(at::randn({batch, 1, 6})));
}

TEST_CASE("an edge that meets only a filter's small taps is as accurate as the rest") {
  const Tensor weight = at::rand({32, 32, 3, 3}) + 1;
  weight.select(3, 2).mul_(1e-4);
  const auto fast = compile([](const Tensor& x, const Tensor& w) { return at::conv2d(x, w, {}, 1, 2).select(3, 0); },
                            {.freeze_weights = true, .weights = {weight}});
  CHECK(ProductErrors(fast, at::rand({1, 32, 12, 12}) + 1, weight).share_of_usual() <= 1);
}

TEST_CASE("a convolution with few pixels or filters keeps the accuracy promise on equal terms") {
  const auto [pixels, filters] = GENERATE(table<int64_t, int64_t>({{1, 4}, {8, 4}, {49, 4}, {1, 160}, {8, 160}}));
  const int64_t taps = GENERATE(1, 3);
  const bool freezes = GENERATE(false, true);
  const auto convolve = [](const Tensor& x, const Tensor& weight) { return at::conv2d(x, weight); };
  for (const int64_t channels : {128, 256, 384}) {
    const Tensor weight = (at::rand({filters, 1, 1, 1}) + 1).repeat({1, channels, taps, taps});
    const auto fast = compile(convolve, {.freeze_weights = freezes, .weights = {weight}});
    CAPTURE(pixels, filters, taps, channels, freezes);
    for (const double value : {1.1, 1.3, 1.7}) {
      CHECK(ProductErrors(fast, at::full({1, channels, taps, taps + pixels - 1}, value), weight).share_of_usual() <= 1);
    }
  }
}

TEST_CASE("a convolution keeps the accuracy promise, however the magnitudes are spread") {
  const Tensor even = at::randn({32, 32, 3, 3});
  const Tensor one_tap = at::randn({32, 32, 3, 3}) * 1e-6;
  one_tap.select(3, 0).select(2, 0).normal_();
  const Tensor one_channel = even.clone();
  one_channel.select(1, 5).mul_(1e5);
  const Tensors weights{even, even.abs(), one_tap, one_channel};

  const Tensor image = at::randn({1, 32, 20, 21});
  const Tensor spike = image.clone();
  spike[0][3][7][8] = 1e7;
  const Tensor sparse = image * (at::rand({20, 21}) < 0.1);
  const Tensor wild = image * (at::randn_like(image) * 5).exp();

  const auto fast = compile(padded, {.freeze_weights = true, .weights = weights});
  for (size_t w = 0; w < weights.size(); ++w) {
    int x = 0;
    for (const Tensor& input : {image, image.relu(), image + 100, spike, sparse, wild}) {
      CAPTURE(w, x++);
      CHECK(ProductErrors(fast, input, weights[w]).share_of_usual() <= 1);
    }
  }
  CHECK(fast.is_whole());
}

TEST_CASE("a pruned filter gives zero where all of its terms are zero") {
  const Tensor weight = at::randn({16, 32, 3, 3});
  weight.narrow(1, 0, 16).zero_();
  weight.select(3, 1).select(2, 1).zero_();
  const Tensor x = at::zeros({1, 32, 16, 16});
  x.narrow(1, 0, 16).fill_(1);
  x[0][20][7][8] = 1.3;
  CHECK(ProductErrors(compile(padded), x, weight).share_of_usual() <= 1);
}

TEST_CASE("a convolution of non-negative operands is non-negative, and zero where eager's is") {
  const Tensor cross = at::tensor({0.0F, 1.0F, 0.0F, 1.0F, 1.0F, 1.0F, 0.0F, 1.0F, 0.0F}).view({3, 3});
  const Tensor weight = at::rand({32, 32, 3, 3}) * cross;
  const Tensor x = at::rand({1, 32, 24, 24}) * (at::rand({24, 24}) < 0.15);
  const auto fast = compile([&](const Tensor& image) { return padded(image, weight).sqrt(); },
                            {.freeze_weights = GENERATE(false, true), .weights = {weight}});
  CHECK(fast(x).allclose(fast.original(x), 1e-6, 0));
}

TEST_CASE("a result does not change with a pixel that its filter multiplies by zero") {
  const Tensor weight = at::randn({32, 32, 9}).mul(at::arange(9) < 4).view({32, 32, 3, 3});
  const auto fast = compile(padded, {.freeze_weights = GENERATE(false, true), .weights = {weight}});
  const Tensor x = at::randn({1, 32, 16, 16});
  const Tensor before = fast(x, weight);
  for (const int64_t pixel : {170, 135, 120, 37}) {
    x.flatten(2).slice(2, pixel).normal_(0, 100);
    CHECK(fast(x, weight).flatten(2).slice(2, 0, pixel + 1).equal(before.flatten(2).slice(2, 0, pixel + 1)));
  }
}

TEST_CASE("a convolution has NaN and infinities where eager has them") {
  const double special = GENERATE(NAN, INFINITY);
  const bool is_in_weight = GENERATE(false, true);
  const int64_t groups = GENERATE(1, 4, 16);
  const Tensor x = at::randn({1, 12, 12, 16}).permute({0, 3, 1, 2});
  const Tensor weight = at::randn({16, 16 / groups, 3, 3});
  (is_in_weight ? weight[3][0][0][2] : x[0][4][5][11]).fill_(special);
  const auto fast = compile([&](const Tensor& image) { return at::conv2d(image, weight, {}, 1, 1, 1, groups); },
                            {.freeze_weights = true, .weights = {weight}});
  CHECK_THAT(fast, MatchesEagerOn(x));
}

TEST_CASE("a convolution has the same bits on any number of threads") {
  const auto [side, filters] = GENERATE(Pair{7, 150}, Pair{45, 24}, Pair{33, 100});
  const Tensor weight = at::randn({filters, 48, 3, 3});
  const Tensor x = at::randn({1, 48, side, side});
  const auto fast = compile(padded, {.freeze_weights = GENERATE(false, true), .weights = {weight}});
  CHECK(is_same_on_any_threads([&] { return fast(x, weight); }));
  const ScopedThreads threads(5);
  CHECK(ProductErrors(fast, x, weight).share_of_usual() <= 1);
}

TEST_CASE("a depthwise convolution takes its padding and its activation with it") {
  const Tensor weight = at::randn({136, 1, 3, 3});
  const auto fast = compile([&](const Tensor& x) { return at::conv2d(x, weight, {}, 1, 1, 1, 136).relu(); },
                            {.freeze_weights = true, .weights = {weight}});
  const ScopedThreads threads(GENERATE(1, 3));
  CHECK_THAT(fast, MatchesEagerOn(at::randn({1, 40, 41, 136}).permute({0, 3, 1, 2})));
  CHECK(fast.launches_per_call(1));
}

TEST_CASE("a residual block changes its layout only at its ends") {
  const Tensors weights{at::randn({16, 16, 3, 3}) / 12, at::randn({16, 16, 3, 3}) / 12, at::rand({16}) + 0.5};
  const auto layer = [&](const Tensor& x, const Tensor& weight) {
    return at::batch_norm(padded(x, weight), weights[2], weights[2], weights[2], weights[2], false, 0.1, 1e-5, false);
  };
  const auto fast = compile(
      [&](const Tensor& x) {
        const Tensor pooled = at::max_pool2d(layer(x, weights[0]).relu(), {3, 3}, {2, 2}, {1, 1});
        return (layer(layer(pooled, weights[1]).relu(), weights[0]) + pooled).relu();
      },
      {.freeze_weights = true, .weights = weights});
  for (const int64_t side : {18, 21, 40}) CHECK_THAT(fast, MatchesEagerOn(at::randn({2, 16, side, side + 3})));
  CHECK(fast.stats().compiles == 2);
  CHECK(fast.launches_per_call(6));  // Three convolutions, the pool, and a copy at each end.
}

}  // namespace
}  // namespace wick::test
