// How many kernels a program becomes.
#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "support/subject.h"

namespace wick::test {
namespace {

using at::Tensor;

struct Case {
  const char* name;
  int64_t kernels;
  std::function<Tensors(const Tensor& x, const Tensor& row)> program;
};

Tensors many_live_values(const Tensor& x, const Tensor& /*row*/) {
  Tensors terms;
  for (int i = 1; i <= 40; ++i) terms.push_back(x * (1.0 / i));
  Tensor forwards = x;
  for (const Tensor& term : terms) forwards = forwards + term;
  for (const Tensor& term : terms) forwards = forwards.maximum(term);
  return {forwards};
}

std::vector<Case> cases() {
  using T = const Tensor&;
  return {
      {"bias and gelu", 1, [](T x, T row) { return Tensors{at::gelu(x + row)}; }},
      {"softmax with a mask", 1, [](T x, T row) { return Tensors{(x * 0.125 + row).softmax(-1) * 2}; }},
      {"softmax down columns", 1, [](T x, T) { return Tensors{x.softmax(1)}; }},
      {"layer norm", 1, [](T x, T row) { return Tensors{at::layer_norm(x + row, row.sizes(), row, row).relu()}; }},
      {"a norm by hand", 1,
       [](T x, T row) {
         const Tensor h = x + row;
         return Tensors{h * at::rsqrt(h.pow(2).mean(-1, true) + 1e-6) * row, h};
       }},
      {"several results", 1,
       [](T x, T) {
         const Tensor t = x.tanh();
         return Tensors{t + 1, t * t, t > 0};
       }},
      {"values and positions", 1,
       [](T x, T) {
         const auto [values, positions] = (x * 2).max(-1);
         return Tensors{values, positions};
       }},
      {"through views", 1,
       [](T x, T) { return Tensors{(x + 1).transpose(0, 2).reshape({-1}).slice(0, 1, {}, 2).exp()}; }},
      {"through cat", 1, [](T x, T) { return Tensors{at::cat({-x.slice(2, 3), x.slice(2, 0, 3).exp()}, 2) * x}; }},
      {"through pad", 1, [](T x, T) { return Tensors{at::constant_pad_nd(x.exp(), {1, 2, 2, 0}, 5) + 1}; }},
      {"through casts", 1, [](T x, T) { return Tensors{((x > 0) * 3 + (x * 9).to(at::kShort)).to(at::kHalf) * 0.5}; }},
      {"embedding and norm", 1,
       [](T x, T row) { return Tensors{at::layer_norm(at::embedding(x[0], at::arange(2).flip(0)) + 1, row.sizes())}; }},
      {"a cheap value across a broadcast", 1, [](T x, T row) { return Tensors{x * (row + 1)}; }},
      {"a dear value across a broadcast", 2, [](T x, T row) { return Tensors{x * row.exp()}; }},
      {"more live values than registers", 1, many_live_values},
  };
}

TEST_CASE("programs fuse into few kernels, with fixed and with symbolic sizes", "[fusion]") {
  for (const Case& sample : cases()) {
    CAPTURE(sample.name);
    const auto fast = compile(sample.program);
    for (const auto [batch, rows, width] : {std::array{2, 3, 67}, {3, 9, 17}, {4, 5, 128}}) {
      CHECK_THAT(fast, MatchesEagerOn(at::randn({batch, rows, width}), at::randn({width})));
    }
    INFO(fast);
    CHECK(fast.is_whole());
    CHECK(fast.launches_per_call(sample.kernels));
    CHECK(fast.stats().compiles == 2);
  }
}

TEST_CASE("large kernels give the same results on several threads", "[fusion]") {
  const int threads_before = at::get_num_threads();
  at::set_num_threads(3);
  for (const Case& sample : cases()) {
    CAPTURE(sample.name);
    CHECK_THAT(compile(sample.program), MatchesEagerOn(at::randn({2, 211, 517}), at::randn({517})));
  }
  CHECK_THAT(compile([](const Tensor& x) { return x.mul_(2); }), MatchesEagerOn(at::randn({400'001})));
  at::set_num_threads(threads_before);
}

TEST_CASE("values stay right past a piece of a loop that is empty", "[fusion]") {
  const auto fast = compile([](const Tensor& x, int64_t above) {
    Tensor y = at::constant_pad_nd(x, {0, 0, above, 0}, 0.5);
    for (int term = 0; term < 24; ++term) y = y * (1 + 0.01 * term) + 0.125 * term;  // More numbers than registers.
    return y;
  });
  for (const int64_t above : {3, 4, 0}) CHECK_THAT(fast, MatchesEagerOn(at::randn({5, 40}), above));
  CHECK(fast.stats().compiles == 2);
}

TEST_CASE("bytes that share a lane, and repeats that share a vector, come out right", "[fusion]") {
  const auto bitwise = compile([](const Tensor& a, const Tensor& b) { return ~(a & b) ^ (a | b); });
  const auto repeats = compile([](const Tensor& a) { return a.repeat_interleave(2, 1); });
  for (const at::ScalarType dtype : {at::kBool, at::kByte, at::kChar}) {
    for (const int64_t width : {64, 67, 34, 2}) {
      const auto bytes = [&] { return (at::randint(0, 2, {3, width}) * at::randint(-128, 128, {3, width})).to(dtype); };
      CHECK_THAT(bitwise, MatchesEagerOn(bytes(), bytes()));
      CHECK_THAT(repeats, MatchesEagerOn(bytes()));
    }
  }
  CHECK(bitwise.launches_per_call(1));
  CHECK(repeats.launches_per_call(1));
}

TEST_CASE("equal steps share their machine code", "[fusion]") {
  const auto code_for = [](int steps) {
    const auto fast = wick::compile([=](Tensor x) {
      for (int step = 0; step < steps; ++step) x = at::mm(x, x).tanh();
      return x;
    });
    fast(at::randn({4, 4}));
    return fast.stats().memory_bytes;
  };
  CHECK(code_for(30) == code_for(3));
}

}  // namespace
}  // namespace wick::test
