// Attention, in each form that it arrives in.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "helpers/scopes.h"
#include "helpers/subject.h"
#include "helpers/threads.h"

namespace wick::test {
namespace {

using at::Tensor;

/// [batch, head, position, feature], laid out as a projection leaves it.
Tensor heads(int64_t count, int64_t length, int64_t features = 20) {
  return at::randn({2, length, count, features}).transpose(1, 2);
}

Tensor by_operator(const Tensor& q, const Tensor& k, const Tensor& v) {
  return at::scaled_dot_product_attention(q, k, v);
}

Tensor causal(const Tensor& q, const Tensor& k, const Tensor& v) {
  return at::scaled_dot_product_attention(q, k, v, {}, 0, /*is_causal=*/true, /*scale=*/0.3, /*enable_gqa=*/true);
}

Tensor by_matmul(const Tensor& q, const Tensor& k, const Tensor& v) {
  return (q.matmul(k.transpose(2, 3)) / 4).softmax(-1).matmul(v);
}

Tensor by_einsum(const Tensor& q, const Tensor& k, const Tensor& v) {
  return at::einsum("bhqk,bhkd->bhqd", {(at::einsum("bhqd,bhkd->bhqk", {q, k}) * 0.25).softmax(-1), v});
}

TEST_CASE("attention is one step at any length") {
  const auto fast = compile(GENERATE(by_operator, causal, by_matmul, by_einsum));
  for (const auto& [queries, keys] : {std::pair{5, 9}, {70, 70}, {101, 33}, {3, 200}}) {
    CHECK_THAT(
        fast, MatchesEagerOn(at::randn({2, 3, queries, 20}), at::randn({2, 3, keys, 20}), at::randn({2, 3, keys, 20})));
  }
  CHECK(fast.stats().compiles == 2);
  CHECK(fast.launches_per_call(1));
}

TEST_CASE("attention reads heads where they lie, on any number of threads") {
  const auto fast = compile(GENERATE(by_operator, causal, by_matmul));
  const ScopedThreads threads(GENERATE(1, 3));
  for (const auto& [queries, keys] : {std::pair{1, 1}, {1, 77}, {7, 1}, {130, 130}}) {
    CHECK_THAT(fast, MatchesEagerOn(heads(3, queries), heads(3, keys), heads(3, keys)));
  }
  CHECK(fast.is_whole());
}

TEST_CASE("attention has the same bits on any number of threads") {
  const auto fast = compile(GENERATE(by_operator, causal, by_matmul));
  const Tensor queries = heads(3, GENERATE(1, 130), 64);
  const Tensor keys = heads(3, 700, 64);
  CHECK(is_same_on_any_threads([&] { return fast(queries, keys, keys); }));
}

TEST_CASE("grouped queries share keys and values") {
  const auto fast = compile(causal);
  for (const int64_t groups : {1, 2, 3})
    CHECK_THAT(fast, MatchesEagerOn(heads(6, 40), heads(groups, 40), heads(groups, 40)));

  CHECK(fast.launches_per_call(1));
}

TEST_CASE("attention takes masks, and a wholly masked row gives zeros") {
  const auto fast = compile([](const Tensor& q, const Tensor& kv, const Tensor& mask) {
    return at::scaled_dot_product_attention(q, kv, kv, mask);
  });
  const Tensor allowed = at::rand({2, 1, 9, 21}) > 0.3;
  allowed[1][0][4] = false;
  for (const Tensor& mask : {allowed, allowed[1][0], allowed.narrow(2, 0, 1), at::randn({1, 3, 9, 21})}) {
    CHECK_THAT(fast, MatchesEagerOn(heads(3, 9), heads(3, 21), mask));
  }
  CHECK(fast.is_whole());
}

TEST_CASE("attention has NaN and infinities where eager has them") {
  const auto fast = compile(GENERATE(by_operator, causal, by_matmul));
  const int operand = GENERATE(0, 1, 2);
  const double special = GENERATE(NAN, INFINITY, -INFINITY);
  const int64_t position = GENERATE(0, 59);
  CAPTURE(operand, special, position);
  const Tensors qkv{heads(2, 60), heads(2, 60), heads(2, 60)};
  qkv[operand][1][0][position][3] = special;
  CHECK_THAT(fast, MatchesEagerOn(qkv[0], qkv[1], qkv[2]));
}

TEST_CASE("attention's memory grows with the length, and not with its square") {
  const auto form = GENERATE(by_operator, by_matmul);
  const auto held_at = [&](int64_t length) {
    const auto fast = compile(form);
    const Tensor x = at::randn({1, 1, length, 8});
    fast(x, x, x);
    return fast.stats().memory_bytes;
  };
  const ScopedThreads threads(1);
  CHECK(held_at(4000) <= 4 * held_at(1000));
}

TEST_CASE("grouped queries take little memory when every size is a symbol") {
  const ScopedThreads threads(1);
  const auto fast = compile(causal, {.dynamic = Dynamic::Always});
  CHECK_THAT(fast, MatchesEagerOn(heads(4, 600, 8), heads(2, 600, 8), heads(2, 600, 8)));
  CHECK(fast.launches_per_call(1));
  CHECK(fast.stats().memory_bytes < 600 * 600 * 4);
}

TEST_CASE("attention overflows where eager does") {
  const Tensor zeros = at::zeros({1, 1, 8, 4});
  CHECK_THAT(compile(by_operator), MatchesEagerOn(zeros, zeros, zeros + 1e38));
}

TEST_CASE("weights that the program keeps are stored whole") {
  const auto fast = compile([](const Tensor& x) {
    const Tensor weights = x.matmul(x.transpose(2, 3)).softmax(-1);
    return Tensors{weights.matmul(x), weights};
  });
  CHECK_THAT(fast, MatchesEagerOn(heads(3, 17, 4)));
  CHECK(fast.is_whole());
}

}  // namespace
}  // namespace wick::test
