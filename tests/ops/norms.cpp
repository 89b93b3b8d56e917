// Norms and other statistics, on data where a careless formula cancels or overflows.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <map>

#include "helpers/subject.h"
#include "helpers/threads.h"

namespace wick::test {
namespace {

using at::Tensor;
using Statistics = std::map<std::string, Unary>;

/// Those that subtract a mean. Each takes images with an even number of channels.
Statistics centring_norms() {
  return {
      {"layer_norm", [](const Tensor& x) { return at::layer_norm(x, x.size(-1)); }},
      {"layer_norm of images", [](const Tensor& x) { return at::layer_norm(x, x.sizes().slice(1)); }},
      {"group_norm", [](const Tensor& x) { return at::group_norm(x, 2); }},
      {"instance_norm", [](const Tensor& x) { return at::instance_norm(x, {}, {}, {}, {}, true, 0.1, 1e-5, false); }},
      {"batch_norm", [](const Tensor& x) { return at::batch_norm(x, {}, {}, {}, {}, true, 0.1, 1e-5, false); }},
  };
}

/// Rows that end in every way that a vector loop can, and images large enough to be reduced in parts.
Tensors constant_images(double value, at::ScalarType dtype) {
  Tensors images;
  for (const auto [height, width] : {std::array{1, 2}, {3, 24}, {2, 29}, {5, 55}, {1, 111}, {150, 601}}) {
    images.push_back(at::full({1, 6, height, width}, value, dtype));
    images.push_back(images.back().contiguous(at::MemoryFormat::ChannelsLast));
  }
  return images;
}

TEST_CASE("equal elements have a norm and a variance of exactly zero", "[norms]") {
  if (!generates_code()) SKIP("eager cancels on some of its paths");
  const at::ScalarType dtype = GENERATE(at::kFloat, at::kDouble, at::kBFloat16);
  const Dynamic dynamic = GENERATE(Dynamic::Never, Dynamic::Always);
  Statistics statistics = centring_norms();
  statistics["var"] = [](const Tensor& x) { return x.var(-1); };
  statistics["std"] = [](const Tensor& x) { return x.std(); };
  for (const auto& [name, statistic] : statistics) {
    const auto fast = compile(statistic, {.dynamic = dynamic, .recompile_limit = 64});
    for (const double value : {255.0, 0.1, -100000.7, dtype == at::kDouble ? 1.1e308 : 3.1e38}) {
      for (const Tensor& x : constant_images(value, dtype)) {
        CAPTURE(name, dtype, value, x.sizes(), x.strides());
        CHECK(fast(x).count_nonzero().item<int64_t>() == 0);
      }
    }
    CHECK(fast.is_whole());
  }
}

TEST_CASE("an element that equals the mean gives exactly the bias", "[norms]") {
  if (!generates_code()) SKIP("eager cancels on some of its paths");
  const Tensor weight = at::randn({6});
  const Tensor bias = at::randn({6});
  const Tensor means = at::randn({6}) * 1e5;
  const Tensor variances = at::rand({6});
  const auto fast = compile(
      [&](const Tensor& x) {
        return Tensors{at::batch_norm(x, weight, bias, means, variances, false, 0.1, 1e-5, false),
                       at::group_norm(x, 6, weight, bias)};
      },
      {.freeze_weights = GENERATE(false, true), .weights = {weight, bias, means, variances}});
  for (const Tensor& y : fast(means.view({6, 1}).repeat({2, 1, 11}))) CHECK(y.equal(bias.view({6, 1}).expand_as(y)));
}

TEST_CASE("a norm is true where the squares of its elements overflow", "[norms]") {
  if (!generates_code()) SKIP("eager gives NaN or zeros");
  const Unary pair = [](const Tensor& x) { return at::layer_norm(x, 2); };
  CHECK(compile(pair)(at::tensor({1e20F, 0.0F})).allclose(at::tensor({1.0F, -1.0F}), 0x1p-23, 0));
  const at::MemoryFormat format = GENERATE(at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast);
  for (const auto& [name, norm] : centring_norms()) {
    const auto fast = compile(norm);
    for (const double scale : {1e19, 1e25, 1e36}) {
      CAPTURE(name, format, scale);
      const Tensor x = (at::randn({2, 6, 5, 37}) * scale).contiguous(format);
      CHECK(fast(x).to(at::kDouble).allclose(norm(x.to(at::kDouble)), 0x1p-21, 0x1p-22));
    }
  }
}

TEST_CASE("a norm that cannot be computed is NaN, and not zero", "[norms]") {
  if (!generates_code()) SKIP("eager gives NaN or zeros");
  for (const auto& [name, norm] : centring_norms()) {
    CAPTURE(name);
    CHECK(compile(norm)(at::randn({2, 6, 5, 37}, at::kDouble) * 1e200).isnan().all().item<bool>());
  }
}

TEST_CASE("a batch norm of equal elements is zero even without an epsilon", "[norms]") {
  const auto fast = compile([](const Tensor& x) { return at::batch_norm(x, {}, {}, {}, {}, true, 0.1, 0, false); });
  CHECK(fast(at::ones({2, 3, 4})).equal(at::zeros({2, 3, 4})));
}

TEST_CASE("a NaN among equal elements reaches their mean", "[norms]") {
  const Tensor x = at::ones({3, 37}, GENERATE(at::kFloat, at::kDouble));
  x[1][20] = NAN;
  CHECK_THAT(compile([](const Tensor& t) { return at::native_layer_norm(t, 37, {}, {}, 0.25); }), MatchesEagerOn(x));
  CHECK_THAT(compile([](const Tensor& t) { return at::var_mean(t, -1); }), MatchesEagerOn(x));
}

TEST_CASE("a statistic of huge or tiny elements is eager's or the true one", "[norms]") {
  const Statistics statistics{
      {"mean", [](const Tensor& x) { return x.mean(-1); }},
      {"var", [](const Tensor& x) { return x.var(-1); }},
      {"std", [](const Tensor& x) { return x.std(-1); }},
      {"norm", [](const Tensor& x) { return x.norm(2, -1); }},
      {"norm of order -2", [](const Tensor& x) { return x.norm(-2, -1); }},
      {"rms_norm", [](const Tensor& x) { return at::rms_norm(x, x.size(-1)); }},
      {"cosine_similarity", [](const Tensor& x) { return at::cosine_similarity(x, x.flip(-1), -1); }},
      {"softmax", [](const Tensor& x) { return x.softmax(-1); }},
      {"log_softmax", [](const Tensor& x) { return x.log_softmax(-1); }},
      {"logsumexp", [](const Tensor& x) { return x.logsumexp(-1); }},
      {"avg_pool1d", [](const Tensor& x) { return at::avg_pool1d(x, 2); }},
  };
  const int64_t length = GENERATE(2, 37);
  for (const auto& [name, statistic] : statistics) {
    const auto fast = compile(statistic);
    for (const double scale : {1e-30, 1e18, 1e20, 1e30, 1.5e38}) {
      CAPTURE(name, length, scale);
      const Tensor x = at::stack({at::ones({length}), at::rand({length}) + 1, at::eye(length)[0]}) * scale;
      const auto is_like = [actual = fast(x).to(at::kDouble)](const Tensor& other) {
        return actual.isclose(other.to(at::kDouble), 0x1p-20, 0x1p-149, /*equal_nan=*/true);
      };
      CHECK((is_like(statistic(x)) | is_like(statistic(x.to(at::kDouble)).to(at::kFloat))).all().item<bool>());
    }
  }
}

TEST_CASE("a statistic has the same bits on any number of threads", "[norms]") {
  Statistics statistics = centring_norms();
  statistics["sum"] = [](const Tensor& x) { return x.sum(); };
  statistics["mean"] = [](const Tensor& x) { return x.mean({0, 2}); };
  statistics["softmax"] = [](const Tensor& x) { return x.softmax(2); };
  const Tensor x = at::randn({1, 6, 150, 601}, GENERATE(at::kFloat, at::kDouble));
  for (const auto& [name, statistic] : statistics) {
    CAPTURE(name);
    const auto fast = compile(statistic);
    CHECK(is_same_on_any_threads([&] { return fast(x); }));
  }
}

}  // namespace
}  // namespace wick::test
