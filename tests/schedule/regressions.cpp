// Faults that the fuzzer found, each cut down to its cause.
#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;

TEST_CASE("under InferenceMode, a view as another dtype is an inference tensor", "[regressions]") {
  const Tensor x = at::ones({3});
  const int64_t version = x._version();
  const c10::InferenceMode inference;
  const auto fast = compile(Unary([](const Tensor& t) { return t.view(at::kByte).mul_(2); }));
  CHECK(fast(x).is_inference());
  CHECK(x._version() == version);
}

TEST_CASE("outside InferenceMode, a view as another dtype is not an inference tensor", "[regressions]") {
  const Tensor x = [] {
    const c10::InferenceMode inference;
    return at::ones({3});
  }();
  const auto fast = compile(Unary([](const Tensor& t) { return t.view(at::kInt); }));
  CHECK_FALSE(fast(x).is_inference());
}

TEST_CASE("a view as a wider dtype may be whole only with the argument's own offset", "[regressions]") {
  const auto fast = compile(Unary([](const Tensor& x) { return x.slice(0, 1, -1).view(at::kLong) + 1; }));
  const Tensor x = at::arange(7, at::kInt).slice(0, 3);
  CHECK(fast(x).equal(fast.original(x)));
  CHECK(fast.avoids_reference());
  CHECK(fast.explain().notes.size() == (fast.stats().reference_runs > 0 ? 1 : 0));  // Only that no code is generated.
}

TEST_CASE("gelu keeps an infinity on every CPU", "[regressions]") {
  if (!generates_code()) SKIP("this run generates no code");
  const Tensor x = at::full({40}, INFINITY, GENERATE(at::kFloat, at::kBFloat16, at::kHalf, at::kDouble));
  CHECK(compile(Unary([](const Tensor& t) { return at::gelu(t); }))(x).equal(x));
}

TEST_CASE("an empty tensor is not its own source in an indexed write", "[regressions]") {
  const auto fast = compile(Unary([](const Tensor& positions) {
    const Tensor x = at::zeros({2, 0});
    return x.index_copy_(0, positions, x);
  }));
  CHECK_THROWS_AS(fast(at::arange(2)), c10::Error);
}

TEST_CASE("floor division of half tensors rounds after each step", "[regressions]") {
  const at::ScalarType type = GENERATE(at::kHalf, at::kBFloat16);
  const Tensor divisors = at::linspace(0.001, 0.02, 67).to(type);
  const auto fast = compile(Unary([&](const Tensor& x) { return at::floor_divide(x, divisors); }));
  const Tensor x = at::arange(-9, 10, type).unsqueeze(1);
  CHECK(fast(x).equal(fast.original(x)));
}

TEST_CASE("matmul sees that a view of a parameter requires grad", "[regressions]") {
  const Tensor weight = [] {
    const c10::InferenceMode off(false);
    return at::randn({1, 12, 8}).requires_grad_();
  }();
  const c10::InferenceMode inference;
  const auto fast = compile(Unary([&](const Tensor& x) { return at::matmul(weight, x); }));
  const Tensor x = at::randn({2, 8, 1});
  CHECK(fast(x).strides() == fast.original(x).strides());
}

TEST_CASE("linear resizing of half tensors rounds both weights", "[regressions]") {
  const at::ScalarType type = GENERATE(at::kHalf, at::kBFloat16);
  // Opposite neighbours cancel, which leaves the weights' rounding as a large part of the result.
  const Tensor x = (at::arange(37) % 2 * 2 - 1).to(type).view({1, 1, 1, 37});
  const auto fast = compile(Unary([](const Tensor& t) { return at::upsample_bilinear2d(t, {1, 211}, false); }));
  CHECK(fast(x).equal(fast.original(x)));
}

TEST_CASE("a value that is held while it overwrites its own operand is stored in the same kernel", "[regressions]") {
  const ScopedThreads threads(3);
  const auto fast = compile(Unary([](const Tensor& x) {
    Tensor doubled = x * 2;
    x.copy_(doubled);
    return doubled;
  }));
  CHECK_THAT(fast, MatchesEagerOn(at::randn({301, 517})));
  CHECK(fast.launches_per_call(1));
}

TEST_CASE("a sum down columns keeps the range of an extreme that it uses", "[regressions]") {
  const auto fast = compile([](const at::Tensor& x) { return (x - x.amax(0)).sum(0); });
  for (const int64_t rows : {16, 41}) CHECK_THAT(fast, MatchesEagerOn(at::randint(100, {rows, 24}, at::kFloat)));
}

}  // namespace
}  // namespace wick::test
