// Views, writes and the read barrier: deferred work must see the data that eager would have seen.
#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <thread>

#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;
using PointerProgram = std::function<Tensors(const Tensor&)>;

// One size at which exposed data is copied, and one at which it is read at once.
constexpr int64_t kSmall = 5;
constexpr int64_t kLarge = 300'000;

TEST_CASE("a write through a raw pointer comes after the reads before it", "[trace]") {
  const int64_t size = GENERATE(kSmall, kLarge);
  const auto around_writes = [](const Tensor& x) {
    const Tensor before = x * 2;
    auto* data = x.data_ptr<float>();
    data[0] = 10;
    const Tensor between = x * 3;
    data[0] = 20;
    return Tensors{before, between, x * 4};
  };
  const std::vector<PointerProgram> programs{
      around_writes,
      [&](const Tensor& x) { return around_writes(x + 1); },
      [&](const Tensor& x) { return around_writes(x.slice(0, 1)); },
      [&](const Tensor& x) { return around_writes(std::get<0>(x.frexp())); },
      [&](const Tensor& x) { return around_writes(at::empty_like(x).copy_(x)); },
      [](const Tensor& x) {
        auto* data = x.data_ptr<float>();
        const Tensor view = x.slice(0, 0, 3);
        const Tensor before = view + x.sum();
        data[0] = 10;
        return Tensors{before, view * 2};
      },
      [](const Tensor& x) {
        const Tensor before = x * 2;
        std::thread([&] { x.add_(1); }).join();
        return Tensors{before, x * 2};
      },
      [](const Tensor& x) {
        Tensor before = x;
        for (int step = 0; step < 200; ++step) before = before.maximum(x) * 1;  // Slow enough to compile for a race.
        const std::jthread first([&] { x.data_ptr<float>()[0] = 10; });
        const std::jthread second([&] { x.data_ptr<float>()[1] = 10; });
        return Tensors{before};
      },
      [](const Tensor& x) {
        const Tensor before = x * 2;
        const Tensor lazy = at::_lazy_clone(x);
        x.data_ptr<float>()[0] = 10;
        return Tensors{before, lazy};
      },
      [](const Tensor& x) {
        auto* data = eager([&] { return x.data_ptr<float>(); });
        const Tensor before = x * 2;
        data[0] = 10;
        return Tensors{before};
      },
  };
  for (size_t program = 0; program < programs.size(); ++program) {
    CAPTURE(size, program);
    CHECK_THAT(compile(programs[program]), MatchesEagerOn(at::rand({size})));
  }
}

TEST_CASE("borrowed memory is read as it was at the time of the operator", "[trace]") {
  const int64_t size = GENERATE(kSmall, kLarge);
  const auto fast = compile([=](const Tensor& x) {
    std::vector<float> local(size, 1);
    const Tensor borrowed = at::from_blob(local.data(), {size});
    const Tensor first = x + borrowed;
    local[0] = 5;
    return first * borrowed.flip(0);
  });
  CHECK_THAT(fast, MatchesEagerOn(at::rand({size})));
  CHECK(fast.stats().graph_breaks == 0);
  CHECK(fast.stats().graph_runs == (size == kSmall ? 1 : 3));
}

TEST_CASE("borrowed memory is released when eager releases it", "[trace]") {
  const auto fast = compile([](const Tensor& x) {
    const c10::NoGradGuard no_grad;
    std::vector<float> local(4, 1);
    const Tensor y =
        x + at::from_blob(local.data(), {4}, [&](void*) { local[0] = at::full({}, 7.0).item<float>(); }).view({2, 2});
    const Tensor z = at::from_blob(local.data(), {2, 2}).requires_grad_() * local[0];
    local.assign(4, 0);
    return y + z;
  });
  CHECK_THAT(fast, MatchesEagerOn(at::rand({2, 2})));
}

TEST_CASE("an operator that writes without saying so comes after earlier reads", "[trace]") {
  const auto fast = compile([](const Tensor& x, const Tensor& mean, const Tensor& variance) {
    const Tensor before = mean.clone();
    return Tensors{before, at::batch_norm(x, {}, {}, mean, variance, true, 0.1, 1e-5, false)};
  });
  CHECK_THAT(fast, MatchesEagerOn(at::rand({4, 3}), at::zeros({3}), at::ones({3})));
}

TEST_CASE("the tape does not hoard the results of declined operators", "[trace]") {
  const auto fast = wick::compile([](Tensor x) {
    for (int step = 0; step < 24; ++step) x = x + at::rand({1 << 20});
    return x;
  });
  fast(at::zeros({1 << 20}));
  CHECK(fast.stats().graph_runs >= 2);
  CHECK(fast.stats().graph_breaks == 0);
}

TEST_CASE("copy-on-write works around a compiled call", "[trace]") {
  const auto fast = compile([](const Tensor& x) {
    const Tensor before = x * 2;
    const Tensor lazy = at::_lazy_clone(x);
    const Tensor untraced = eager([&] { return at::_lazy_clone(before); });
    x.add_(1);
    before.mul_(3);
    return Tensors{before, lazy + 0, untraced + 0, x + 0};
  });
  CHECK_THAT(fast, MatchesEagerOn(at::rand({6})));
}

TEST_CASE("no storage stays armed after the call", "[trace]") {
  const Tensor x = at::rand({4});
  const Tensor result = wick::compile([](const Tensor& a) { return (a + a.neg().sum().item()).exp(); })(x);
  for (const Tensor& tensor : {x, result}) CHECK_FALSE(tensor.storage().unsafeGetStorageImpl()->has_materializer());
}

TEST_CASE("writes to intermediates stay in one graph", "[trace]") {
  const auto fast = compile([](const Tensor& x) {
    Tensor y = 1 - x;
    const Tensor row = y[1];
    const Tensor before = y * 2;
    y.mul_(3).relu_();
    y.select(1, 0).fill_(7);
    y.index_put_({at::indexing::Slice(), 2}, x.t()[0]);
    return Tensors{y, row, before, y.unsqueeze(0).squeeze_(0).t_() + 1};
  });
  CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 4})));
  CHECK(fast.is_whole());
}

TEST_CASE("a write to an argument ends its graph, and equal steps share an entry", "[trace]") {
  const auto fast = compile([](const Tensor& cache, const Tensor& x) {
    for (int64_t step = 0; step < 6; ++step) cache[step].copy_((x * 2).tanh());
    return cache;
  });
  CHECK_THAT(fast, MatchesEagerOn(at::zeros({6, 4}), at::randn({4})));
  CHECK(fast.stats().graph_runs == 6);
  CHECK(fast.stats().graph_breaks == 0);
  CHECK(fast.stats().compiles == 2);
}

TEST_CASE("a write to an argument fuses with the value that it writes", "[trace]") {
  const auto fast = compile([](const Tensor& x, const Tensor& y) { return x.copy_((y * 2).tanh()); });
  CHECK_THAT(fast, MatchesEagerOn(at::zeros({40}), at::randn({40})));
  CHECK(fast.launches_per_call(1));
  const Tensor both = at::randn({41});
  CHECK_THAT(fast, MatchesEagerOn(both.slice(0, 1), both.slice(0, 0, 40)));
}

TEST_CASE("versions and inference status are eager's", "[trace]") {
  const auto f = [](const Tensor& x) {
    const Tensor y = x + 1;
    y[0].add_(1);
    x.t().mul_(2);
    return Tensors{x, y, y.view({-1}), x.detach(), x[0]};
  };
  const auto versions = [](const Tensors& tensors) {
    std::vector<int64_t> all;
    for (const Tensor& tensor : tensors) all.push_back(tensor.is_inference() ? -1 : tensor._version());
    return all;
  };
  const Tensor a = at::randn({2, 3}).clone();
  const Tensor b = a.clone();
  const c10::InferenceMode mode(GENERATE(false, true));
  CHECK(versions(wick::compile(f)(a)) == versions(f(b)));
}

TEST_CASE("writes that eager refuses are refused", "[trace]") {
  const auto run = [](const PointerProgram& f, const Tensor& x) { return wick::compile(f)(x); };
  const Tensor x = at::randn({4});
  CHECK_THROWS_WITH(run([](const Tensor& a) { return Tensors{(a + 1).expand({2, 4}).add_(1)}; }, x),
                    Catch::Matchers::ContainsSubstring("single memory location"));
  CHECK_THROWS_WITH(run([](const Tensor& a) { return Tensors{a.slice(0, 1).copy_(a.slice(0, 0, 3))}; }, x),
                    Catch::Matchers::ContainsSubstring("single memory location"));
  const Tensor frozen = [] {
    const c10::InferenceMode mode;
    return at::ones({4});
  }();
  CHECK_THROWS_WITH(run([](const Tensor& a) { return Tensors{a.add_(1)}; }, frozen),
                    Catch::Matchers::ContainsSubstring("inference tensor"));
  CHECK(run([](const Tensor& a) { return Tensors{a.detach().unsqueeze_(0)}; }, frozen)[0].dim() == 2);
}

TEST_CASE("operators that change a pending tensor's metadata work", "[trace]") {
  const auto fast = compile([](const Tensor& x) {
    Tensor product = at::empty({0});
    at::matmul_out(product, (x + 1).unsqueeze(0), x.t());
    return Tensors{product + 1, (x * 2).resize_({2}) + 1, (x * 3).set_(x + 1) * 2};
  });
  CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 4})));
}

TEST_CASE("a result outlives its compiled function, and behaves as any tensor", "[trace]") {
  Tensor result = wick::compile([](const Tensor& x) { return x * 2; })(at::ones({3}));
  result.resize_({5}).slice(0, 3).fill_(1);
  CHECK(result.sum().item<float>() == 8);
}

TEST_CASE("a long tape flushes on its own, which is no break", "[trace]") {
  const auto fast = compile([](Tensor x) {
    for (int step = 0; step < 4200; ++step) x = x + 1;
    return x;
  });
  CHECK_THAT(fast, MatchesEagerOn(at::zeros({3})));
  CHECK(fast.stats().graph_runs == 2);
  CHECK(fast.stats().graph_breaks == 0);
}

TEST_CASE("threads share one compiled function and compile it once", "[trace]") {
  const Tensor shared = at::randn({16});
  const auto f = [&](const Tensor& x) { return (x * shared).softmax(0) * (x + shared).sum().item(); };
  const auto fast = wick::compile(f);
  std::atomic<int> faults = 0;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, x = at::rand({16})] {
      for (int call = 0; call < 100; ++call) faults += at::allclose(fast(x), f(x), 1e-4, 1e-5) ? 0 : 1;
    });
  }
  threads.clear();
  CHECK(faults == 0);
  CHECK(fast.stats().calls == 400);
  CHECK(fast.stats().compiles == 2);
}

}  // namespace
}  // namespace wick::test
