// Writes to several tensors that an earlier compiled call made, as to the layers of a key-value cache.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <thread>

#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;

/// Copies that nobody has had a pointer to.
Tensors results_like(const Tensors& originals) {
  return wick::compile([](Tensors all) {
    for (Tensor& tensor : all) tensor = tensor.clone();
    return all;
  })(originals);
}

/// Runs `step` on some state, compiled and eagerly, and compares the state only afterwards, since that exposes it.
template <class Step>
Stats compare_steps(const Step& step, const Tensors& start, int64_t steps = 1, const Options& options = {}) {
  const auto fast = wick::compile(step, options);
  const Tensors state = results_like(start);
  const Tensors eager_state = copy_with_aliasing(start);
  for (int64_t position = 0; position < steps; ++position) {
    const Tensor result = fast(state, position);
    CHECK(difference(result, step(eager_state, position)).empty());
  }
  CHECK(difference(state, eager_state).empty());
  return fast.stats();
}

Tensors some_state() { return {at::randn({8, 20}), at::randn({8, 20}), at::randn({8, 20})}; }

TEST_CASE("writes to several earlier results stay in one graph", "[trace]") {
  const auto step = [](const Tensors& layers, int64_t position) {
    Tensor x = at::full({20}, 0.5 + static_cast<double>(position));
    for (const Tensor& layer : layers) {
      const Tensor before = layer[position].clone();
      layer[position].copy_(x.tanh());
      x = layer.narrow(0, 0, position + 1).mean(0) + before;
    }
    return x;
  };
  const Options options{.backend = GENERATE(Backend::Jit, Backend::Reference), .verify = GENERATE(false, true)};
  const Stats stats = compare_steps(step, some_state(), 8, options);
  CHECK(stats.graph_runs == stats.calls);
}

TEST_CASE("writes by an index stay in one graph, and a bad one throws after those before it", "[trace]") {
  const Tensors state = results_like({at::zeros({8, 20}), at::zeros({8, 20})});
  const auto fast = wick::compile([&](const Tensor& first, const Tensor& second) {
    state[0].index_copy_(0, first, at::ones({1, 20}));
    state[1].index_copy_(0, second, at::ones({1, 20}));
    return state[0].sum() + state[1].sum();
  });
  CHECK(fast(at::tensor({int64_t{1}}), at::tensor({int64_t{2}})).item<float>() == 40);
  CHECK(fast.stats().graph_runs == 1);
  CHECK_THROWS_AS(fast(at::tensor({int64_t{3}}), at::tensor({int64_t{8}})), c10::Error);
  CHECK(state[0].sum().item<float>() == 40);
  CHECK(state[1].sum().item<float>() == 20);
}

TEST_CASE("views of one earlier result see each other's writes", "[trace]") {
  const auto step = [](const Tensors& state, int64_t position) {
    const Tensor& x = state[0];
    const Tensor shifted = x.narrow(1, position, 10) * 2;
    x.narrow(1, 3, 10).copy_(shifted);
    const Tensor product = at::mm(x, x.t());
    x.t()[position].zero_();
    state[1].add_(x);
    return product.relu().sum(0) + x.sum(1) + shifted.sum(1);
  };
  const Stats stats = compare_steps(step, some_state(), 6);
  CHECK(stats.graph_runs == stats.calls);
}

TEST_CASE("host code that reads an earlier result sees the writes that were waiting", "[trace]") {
  const int way = GENERATE(0, 1, 2, 3);
  const auto step = [way](const Tensors& state, int64_t /*position*/) {
    state[0].add_(1);
    state[1].mul_(2);
    float seen = 0;
    const auto read = [&] { seen = state[0].const_data_ptr<float>()[3]; };
    if (way == 0) read();
    if (way == 1) std::thread(read).join();
    if (way == 2) seen = state[0][0][3].item<float>();
    if (way == 3) std::thread([&] { seen = state[0].sum().item<float>(); }).join();
    return state[1] + seen;
  };
  compare_steps(step, some_state(), 3);
}

TEST_CASE("a pointer that is kept into an earlier result sees each write at once", "[trace]") {
  const Tensors state = results_like({at::zeros({4}), at::zeros({4})});
  const bool is_through_view = GENERATE(false, true);
  const auto* kept = (is_through_view ? state[0].view({2, 2}) : state[0]).const_data_ptr<float>();
  const auto fast = wick::compile([&] {
    state[1].add_(1);
    state[0].add_(state[1]);
    return kept[0];
  });
  CHECK(fast() == 1);
  CHECK(fast() == 3);
}

TEST_CASE("an empty view may be written beyond the end of its storage", "[trace]") {
  const auto fast = compile<Unary>([](const Tensor& x) { return x.mul_(x).add_(1); });
  CHECK(fast(at::zeros({4}).as_strided({0, 3}, {3, 1}, 32)).numel() == 0);
}

TEST_CASE("an exception leaves the writes before it", "[trace]") {
  const Tensors state = results_like({at::zeros({4}), at::zeros({4})});
  const auto fast = wick::compile([&] {
    state[0].add_(1);
    state[1].add_(2);
    state[0].view({3}).add_(4);
  });
  for (int call = 0; call < 2; ++call) CHECK_THROWS_AS(fast(), c10::Error);
  CHECK(difference(state, {at::full({4}, 2.0), at::full({4}, 4.0)}).empty());
}

TEST_CASE("a graph that hands over to LibTorch halfway makes each write once", "[trace]") {
  const auto step = [](const Tensors& state, int64_t position) {
    state[0].add_(1);
    state[1].mul_(position == 1 ? INFINITY : 2.0);
    const Tensor mixed = at::scaled_dot_product_attention(state[0], state[0], state[1]);
    state[2].add_(1);
    return mixed + state[2];
  };
  const Stats stats = compare_steps(step, {at::rand({1, 2, 5, 8}), at::rand({1, 2, 5, 8}), at::rand({1, 2, 5, 8})}, 3);
  CHECK(stats.graph_runs == 3);
  CHECK(stats.reference_runs >= 2);
}

}  // namespace
}  // namespace wick::test
