// Options::precision. The arithmetic itself is held to a plain reference in fuzz/codings_unit.cpp.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <sstream>

#include "helpers/subject.h"
#include "helpers/threads.h"

namespace wick::test {
namespace {

using at::Tensor;
using Catch::Matchers::ContainsSubstring;

struct Rounding {
  Precision precision;
  double bits;   // For each weight, with its share of a scale.
  double error;  // Relative, on normally distributed operands.
  const char* name;
};

constexpr std::array kRoundings{Rounding{Precision::BFloat16, 16, 0.003, "by bf16)"},
                                Rounding{Precision::Int8, 8.25, 0.016, "(int8 by int8)"},
                                Rounding{Precision::Int4, 4.25, 0.1, "(int8 by int4)"}};

Rounding each_rounding() {
  if (!generates_code()) SKIP("the reference backend rounds nothing");
  return kRoundings.at(GENERATE(0, 1, 2));
}

Options rounding_to(Precision precision, Tensors weights) {
  return {.freeze_weights = true, .weights = std::move(weights), .precision = precision};
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  return ((actual.to(at::kDouble) - expected).norm() / expected.to(at::kDouble).norm()).item<double>();
}

TEST_CASE("a precision needs frozen weights") {
  CHECK_THROWS_WITH(wick::compile([] {}, {.precision = Precision::Int8}),
                    ContainsSubstring("needs Options::freeze_weights"));
}

TEST_CASE("a rounded linear layer is near eager's, at any number of rows, and explain() names its format") {
  const Rounding rounding = each_rounding();
  const at::ScalarType dtype = GENERATE(at::kFloat, at::kBFloat16);
  const Tensor weight = at::randn({301, 250}, dtype);
  const Tensor bias = at::randn({301}, dtype);
  const auto fast = test::compile([&](const Tensor& x) { return at::linear(x, weight, bias).relu(); },
                                  rounding_to(rounding.precision, {weight, bias}));
  for (const Tensor& x :
       {at::randn({1, 250}), at::randn({7, 250}), at::randn({250, 700}).t(), at::randn({3, 5, 250})}) {
    const Tensor y = fast(x.to(dtype));
    CAPTURE(rounding.name, dtype, x.sizes());
    CHECK(y.dtype() == dtype);
    CHECK(relative_error(y, fast.original(x.to(dtype))) < rounding.error * 1.3);
  }
  CHECK(fast.is_whole());
  CHECK_THAT(c10::str(fast.explain()), ContainsSubstring(rounding.name));
}

TEST_CASE("a rounded convolution is near eager's") {
  const Rounding rounding = each_rounding();
  const auto [taps, stride, groups] = GENERATE(table<int64_t, int64_t, int64_t>({{1, 1, 1}, {3, 1, 1}, {3, 2, 2}}));
  const Tensor weight = at::randn({144, 120 / groups, taps, taps});
  const auto convolve = [&, stride = stride, groups = groups](const Tensor& x) {
    return at::conv2d(x, weight, {}, stride, 1, 1, groups);
  };
  const auto fast = test::compile(convolve, rounding_to(rounding.precision, {weight}));
  for (const int64_t side : {6, 9, 30}) {
    const Tensor x = at::randn({2, 120, side, 11}).contiguous(at::MemoryFormat::ChannelsLast);
    CAPTURE(rounding.name, taps, groups, side);
    CHECK(relative_error(fast(x), convolve(x)) < rounding.error);
  }
  CHECK(fast.is_whole());
  if (rounding.precision != Precision::BFloat16) CHECK_THAT(c10::str(fast.explain()), ContainsSubstring(rounding.name));
}

TEST_CASE("a row's result depends on that row alone, and shows a NaN or an infinity in it") {
  const Rounding rounding = each_rounding();
  const Tensor weight = at::randn({100, 300});
  const auto fast =
      test::compile([&](const Tensor& x) { return at::linear(x, weight); }, rounding_to(rounding.precision, {weight}));
  const Tensor x = at::randn({9, 300});
  const Tensor before = fast(x);
  x[1][299] = NAN;
  x[2][0] = -INFINITY;
  x[3] *= 0x1p100;
  x[4] *= 0x1p-100;
  x[5] = 0;
  const Tensor after = fast(x);
  CHECK(after[0].equal(before[0]));
  CHECK(after[1].isnan().all().item<bool>());
  CHECK_FALSE(after[2].isfinite().any().item<bool>());
  CHECK(after[3].equal(before[3] * 0x1p100));
  CHECK(after[4].equal(before[4] * 0x1p-100));
  CHECK(after[5].equal(at::zeros({100})));
  CHECK(after.slice(0, 6).equal(before.slice(0, 6)));
}

TEST_CASE("a weight that is not finite shows in its column alone") {
  const Rounding rounding = each_rounding();
  const Tensor weight = at::randn({100, 128});
  weight[3][70] = INFINITY;
  weight[4][0] = NAN;
  weight[5] = 0;
  const auto fast =
      test::compile([&](const Tensor& x) { return at::linear(x, weight); }, rounding_to(rounding.precision, {weight}));
  const Tensor x = at::randn({4, 128});
  CHECK(fast(x).isfinite().equal(fast.original(x).isfinite()));
  CHECK(fast(x).select(1, 5).equal(at::zeros({4})));
}

TEST_CASE("rounded results are the same on any number of threads") {
  const Rounding rounding = each_rounding();
  const Tensor weight = at::randn({900, 512});
  const Tensor x = at::randn({GENERATE(1, 200), 512});
  CHECK(is_same_on_any_threads([&] {  // Packing is shared out too, so each compiles anew.
    return test::compile([&](const Tensor& a) { return at::linear(a, weight); },
                         rounding_to(rounding.precision, {weight}))(x);
  }));
}

TEST_CASE("wick holds one packed copy of rounded weights, for all shapes") {
  const Rounding rounding = each_rounding();
  const Tensor weight = at::randn({2048, 2048});
  const auto fast = test::compile([&](const Tensor& x) { return at::linear(x, weight * 2); },
                                  rounding_to(rounding.precision, {weight}));
  for (const int64_t rows : {1, 2, 9}) fast(at::randn({rows, 2048}));
  CHECK(static_cast<double>(fast.stats().memory_bytes) < 2048 * 2048 * rounding.bits / 8 * 1.1);
}

TEST_CASE("an output layer keeps 8 bits, its table is read exactly, and small layers are not rounded") {
  if (!generates_code()) SKIP("the reference backend rounds nothing");
  const Tensor table = at::randn({1000, 128});
  const Tensor hidden = at::randn({128, 128});
  const Tensor small = at::randn({8, 128});
  const auto model = [&](const Tensor& ids) {
    const Tensor x = at::embedding(table, ids);
    return Tensors{x, at::linear(x, small), at::linear(at::linear(x, hidden), table)};
  };
  const auto fast = test::compile(model, rounding_to(Precision::Int4, {table, hidden, small}));
  const Tensor ids = at::randint(1000, {5}, at::kLong);
  const Tensors results = fast(ids);
  CHECK(results[0].equal(model(ids)[0]));
  CHECK(difference(results[1], model(ids)[1]).empty());
  const std::vector<KernelSummary> kernels = fast.explain().graphs.at(0).kernels;
  CHECK(kernels.at(kernels.size() - 2).name == "linear(int8 by int4)");
  CHECK(kernels.back().name == "linear(int8 by int8)");
}

TEST_CASE("weights that are not frozen are not rounded") {
  const auto fast = test::compile([](const Tensor& x, const Tensor& w) { return at::linear(x, w); },
                                  rounding_to(Precision::Int4, {}));
  CHECK_THAT(fast, MatchesEagerOn(at::randn({4, 256}), at::randn({256, 256})));
}

TEST_CASE("verify measures what a precision rounds") {
  const Rounding rounding = each_rounding();
  const Tensor weight = at::randn({128, 128});
  Options options = rounding_to(rounding.precision, {weight});
  options.verify = true;
  const auto fast = test::compile([&](const Tensor& x) { return at::linear(x, weight); }, options);
  const Tensor x = at::randn({4, 128});
  const Tensor actual = fast(x).flatten().to(at::kDouble);
  const Tensor expected = fast.original(x).flatten().to(at::kDouble);
  const Deviation deviation = fast.explain().graphs.at(0).deviation.value();
  CHECK(std::abs(deviation.largest - (actual - expected).abs().max().item<double>()) < 1e-4);
  CHECK(std::abs(deviation.relative - relative_error(actual, expected)) < 1e-6);
  CHECK(std::abs(deviation.cosine - at::cosine_similarity(actual, expected, 0).item<double>()) < 1e-6);
  std::ostringstream page;
  write_html(page, fast.explain());
  for (const std::string& text : {page.str(), c10::str(fast.explain())})
    CHECK_THAT(text, ContainsSubstring(c10::str(deviation)) && ContainsSubstring(rounding.name));
}

TEST_CASE("verify does not take a NaN for an infinity") {
  if (!generates_code()) SKIP("the reference backend rounds nothing");
  const Tensor weight = at::randn({128, 128});
  weight[0][0] = INFINITY;
  Options options = rounding_to(Precision::Int8, {weight});
  options.verify = true;
  const auto fast = test::compile([&](const Tensor& x) { return at::linear(x, weight); }, options);
  fast(at::randn({4, 128}));
  CHECK_FALSE(std::isfinite(fast.explain().graphs.at(0).deviation.value().largest));
}

}  // namespace
}  // namespace wick::test
