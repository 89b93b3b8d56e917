// A mode of the thread or the process counts as it was at the operator's call, and not when the graph runs.
#include <ATen/ATen.h>
#include <c10/core/DefaultDtype.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cfenv>

#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;

/// Runs the first and third of three equal steps in one mode, and the second in the other.
void check_switches(const std::function<void(bool)>& set_mode, const Unary& step, const Tensor& x) {
  const bool outer = GENERATE(false, true);
  const auto f = [&](const Tensor& in) {
    Tensors results;
    for (const bool is_on : {outer, !outer, outer}) {
      set_mode(is_on);
      results.push_back(step(in));
    }
    set_mode(!outer);
    return results;
  };
  const Tensors expected = f(x);
  const auto bits = [](const Tensor& tensor) { return tensor.contiguous().view(at::kByte); };
  for (const Options& options : {Options{}, Options{.backend = Backend::Reference}, Options{.verify = true}}) {
    const Tensors results = wick::compile(f, options)(x);
    for (size_t i = 0; i < results.size(); ++i) CHECK(bits(results[i]).equal(bits(expected[i])));
  }
  set_mode(false);
  CHECK_FALSE(bits(expected[0]).equal(bits(expected[1])));
}

TEST_CASE("an operator rounds in the direction of its call", "[modes]") {
  const int direction = GENERATE(FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO);
  check_switches([&](bool is_on) { std::fesetround(is_on ? direction : FE_TONEAREST); },
                 [](const Tensor& x) { return x * x + x; }, at::rand({100}));
}

TEST_CASE("an operator flushes denormals if its call did", "[modes]") {
  const Unary step = GENERATE(Unary([](const Tensor& x) { return x * x; }),
                              Unary([](const Tensor& x) { return (x * x * 1).mul(1e30); }));
  check_switches([](bool is_on) { at::Context::setFlushDenormal(is_on); }, step, at::full({20}, 1e-20F));
}

TEST_CASE("a thread that always flushes denormals is compiled, with constants of its own", "[modes]") {
  const Tensor weight = at::full({4, 4}, 1e-20F);
  const auto fast = compile([&](const Tensor& x) { return x.mm(weight * weight * 1e30); },
                            {.freeze_weights = true, .weights = {weight}});
  for (const bool flushes : {true, false, true}) {
    at::Context::setFlushDenormal(flushes);
    const Tensor result = fast(at::ones({2, 4}));
    at::Context::setFlushDenormal(false);
    CHECK(result.eq(0).all().item<bool>() == flushes);
  }
  CHECK(fast.is_whole());
}

TEST_CASE("factories and promotions take the default dtype of their call", "[modes]") {
  const Unary step = GENERATE(
      Unary([](const Tensor&) { return at::ones({3}); }), Unary([](const Tensor&) { return at::full({3}, 0.1); }),
      Unary([](const Tensor&) { return at::arange(0, 1, 0.25); }), Unary([](const Tensor& x) { return x * 0.1; }),
      Unary([](const Tensor& x) { return x / (x + 1); }), Unary([](const Tensor& x) { return x.sqrt(); }),
      Unary([](const Tensor& x) { return x.gt(16777216.5); }),
      Unary([](const Tensor& x) { return x.clone().gt_(16777216.5); }));
  const auto set_mode = [](bool is_on) {
    c10::set_default_dtype(c10::scalarTypeToTypeMeta(is_on ? at::kDouble : at::kFloat));
  };
  check_switches(set_mode, step, at::tensor({4L, 9L, 16777217L}));
}

TEST_CASE("deterministic algorithms fill what empty makes", "[modes]") {
  const auto fast = compile([](const Tensor& x) {
    at::globalContext().setDeterministicAlgorithms(true, false);
    const Tensors results{at::empty({5}), at::empty_like(x + 1), x.new_empty({2}), at::empty_strided({2}, {1})};
    at::globalContext().setDeterministicAlgorithms(false, false);
    return results;
  });
  for (const Tensor& result : fast(at::ones({3}))) CHECK(result.isnan().all().item<bool>());
}

TEST_CASE("what deterministic algorithms forbid stays forbidden", "[modes]") {
  const auto fast = compile([](const Tensor& x) { return x.put(at::arange(1), at::ones({1})); });
  at::globalContext().setDeterministicAlgorithms(true, false);
  CHECK_THROWS_AS(fast(at::zeros({3})), c10::Error);
  at::globalContext().setDeterministicAlgorithms(false, false);
}

TEST_CASE("switching oneDNN off after a convolution does not stop its compile", "[modes]") {
  const auto fast = compile([](const Tensor& x, const Tensor& filter) {
    const Tensor result = at::conv2d(x, filter);
    at::globalContext().setUserEnabledMkldnn(false);
    return result;
  });
  const Tensor x = at::randn({2, 8, 9, 9}).contiguous(at::MemoryFormat::ChannelsLast);
  const Tensor filter = at::randn({8, 8, 3, 3});
  const Tensor result = fast(x, filter);
  at::globalContext().setUserEnabledMkldnn(true);
  CHECK(difference(result, at::conv2d(x, filter)).empty());
  CHECK(fast.avoids_reference());
}

}  // namespace
}  // namespace wick::test
