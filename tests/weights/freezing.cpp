// Options::freeze_weights.
#include <ATen/ATen.h>
#include <ATen/ops/add_cpu_dispatch.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <thread>

#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;
using Catch::Matchers::Equals;

constexpr int64_t kWidth = 512;
constexpr int64_t kWeightBytes = kWidth * kWidth * 4;

Tensor new_weight() { return at::randn({kWidth, kWidth}) / 20; }
Tensor rows(int64_t count) { return at::randn({count, kWidth}); }

/// How many copies of a weight are held. Code and arenas come to less than half of one.
int64_t copies_in(const auto& fast) { return (fast.stats().memory_bytes + kWeightBytes / 4) / kWeightBytes; }
int64_t if_compiled(int64_t count) { return generates_code() ? count : 0; }

TEST_CASE("a frozen weight is packed once, however many shapes and graphs use it") {
  const ScopedThreads threads(1);
  const Tensor weight = new_weight();
  const bool freezes = GENERATE(false, true);
  auto fast =
      compile([&](const Tensor& x) { return x.size(0) > 4 ? at::linear(x, weight) : at::linear(x, weight).relu(); },
              {.dynamic = Dynamic::Never, .freeze_weights = freezes, .weights = {weight}});
  for (const int64_t count : {1, 2, 7, 20}) CHECK_THAT(fast, MatchesEagerOn(rows(count)));
  CHECK(copies_in(fast) == if_compiled(freezes ? 1 : 0));
  fast.reset();
  CHECK(copies_in(fast) == 0);
}

TEST_CASE("a declared weight is frozen when it comes as an argument too") {
  const Tensor weight = new_weight();
  const auto fast =
      compile([](const Tensor& x, const Tensor& w) { return x.mm(w); }, {.freeze_weights = true, .weights = {weight}});
  const Tensor x = rows(2);
  for (const Tensor& w : {weight, new_weight(), weight}) CHECK_THAT(difference(fast(x, w), x.mm(w)), Equals(""));
  CHECK(copies_in(fast) == if_compiled(1));
}

TEST_CASE("equal layers share a graph and keep their own weights") {
  const Tensors weights{new_weight(), new_weight(), new_weight()};
  const auto fast = compile(
      [&](Tensor x) {
        for (const Tensor& weight : weights) {
          x = at::linear(x, weight).tanh();
          graph_break();
        }
        return x;
      },
      {.freeze_weights = true, .weights = weights});
  for (int call = 0; call < 2; ++call) CHECK_THAT(fast, MatchesEagerOn(rows(2)));
  CHECK(fast.stats().compiles == 1);
  CHECK(copies_in(fast) == if_compiled(3));
}

TEST_CASE("what depends on frozen weights alone is computed once") {
  const Tensors weights{new_weight(), at::randn({kWidth, 4}), at::randn({4, kWidth})};
  const auto fast = compile(
      [&](const Tensor& x, double scale) {
        const Tensor adapted = weights[0] + weights[1].mm(weights[2]).tanh() * scale;
        return at::linear(x, adapted / adapted.square().sum(1, true).sqrt());
      },
      {.freeze_weights = true, .weights = weights});
  for (const double scale : {0.5, 0.5, 0.25, 2.0, 0.5}) CHECK_THAT(fast, MatchesEagerOn(rows(3), scale));
  CHECK(fast.is_whole());

  // Only the product with the argument is left, and the adapted weight is kept for it.
  const int64_t launches = fast.stats().kernel_launches;
  CHECK_THAT(fast, MatchesEagerOn(rows(3), 0.5));
  CHECK(fast.stats().kernel_launches - launches == if_compiled(1));
  CHECK(copies_in(fast) >= if_compiled(1));
}

TEST_CASE("a frozen weight that changes is read afresh") {
  Tensor weight = new_weight();
  bool writes = false;
  bool writes_at_random = false;
  auto fast = compile(
      [&](const Tensor& x) {
        const Tensor before = at::linear(x, weight);
        if (writes) weight[3].mul_(-2);
        if (writes_at_random) weight.normal_();
        return Tensors{before, at::linear(x, weight)};
      },
      {.freeze_weights = true, .weights = {weight}});
  const Tensor x = rows(2);
  fast(x);
  SECTION("by a recorded operator") { writes = true; }
  SECTION("by a declined operator") { writes_at_random = true; }
  SECTION("between calls") { weight.add_(1); }
  SECTION("for other data") { weight.set_data(new_weight()); }
  SECTION("through data()") { weight.data().neg_(); }
  SECTION("in one element, through a pointer") { weight.data_ptr<float>()[12345] = 50; }
  SECTION("through a pointer that the host keeps over a call") {
    auto* data = weight.data_ptr<float>();
    fast(x);
    data[12345] = 50;
  }
  SECTION("by a kernel that skips the dispatcher") { at::cpu::add_(weight, weight); }
  SECTION("unheard, and then reset() is called") {
    const_cast<float*>(weight.const_data_ptr<float>())[12345] = 50;
    fast.reset();
  }
  for (int call = 0; call < 2; ++call) {
    const Tensor before = at::linear(x, weight);
    const Tensors results = fast(x);
    CHECK_THAT(difference(results, {before, at::linear(x, weight)}), Equals(""));
  }
}

TEST_CASE("a write in any compiled function thaws a weight, even one without a version") {
  const c10::InferenceMode inference;
  const Tensor weight = new_weight();
  const auto fast =
      compile([&](const Tensor& x) { return at::linear(x, weight); }, {.freeze_weights = true, .weights = {weight}});
  CHECK_THAT(fast, MatchesEagerOn(rows(2)));
  const bool is_declined = GENERATE(false, true);
  compile([&] { is_declined ? weight.normal_() : weight.mul_(2); })();
  CHECK_THAT(fast, MatchesEagerOn(rows(2)));
}

TEST_CASE("an untraced write thaws a weight without a version, and batch norm's statistics") {
  const c10::InferenceMode inference;
  const Tensors weights{at::randn({4, 4}), at::zeros({4}), at::ones({4})};
  const auto normalise = [&](const Tensor& x, bool trains) {
    return at::batch_norm(x, {}, {}, weights[1], weights[2], trains, 0.5, 1e-5, false);
  };
  const auto fast = compile([&](const Tensor& x) { return normalise(at::linear(x, weights[0]), false); },
                            {.freeze_weights = true, .weights = weights});
  for (int call = 0; call < 6; ++call) CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 4})));
  weights[0].mul_(3);
  CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 4})));
  normalise(at::randn({8, 4}) + 5, true);
  CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 4})));
}

TEST_CASE("batch norm thaws the statistics that it updates inside a compiled function") {
  const c10::InferenceMode inference;
  const Tensors statistics{at::zeros({4}), at::ones({4})};
  const auto normalise = [&](const Tensor& x, bool trains) {
    return at::batch_norm(x, {}, {}, statistics[0], statistics[1], trains, 0.5, 1e-5, false);
  };
  const auto fast = compile(normalise, {.freeze_weights = true, .weights = statistics});
  for (int round = 0; round < 3; ++round) {
    for (int call = 0; call < 6; ++call) CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 4}), false));
    fast(at::randn({8, 4}) + 5, true);
  }
}

TEST_CASE("a parameter on borrowed memory is frozen, and a weight that is not is named") {
  std::vector<float> mapped(size_t{40} * 50, 0.25F);
  const Tensor parameter = at::from_blob(mapped.data(), {40, 50}).requires_grad_();
  const Tensor unknown = at::randn({30, 40});
  const c10::InferenceMode inference;
  const CapturedLog log;
  const auto fast =
      compile([&](const Tensor& x) { return at::linear(at::linear(x, parameter), unknown); }, {.freeze_weights = true});
  for (int call = 0; call < 3; ++call) CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 50})));
  std::vector<Event> notes = fast.explain().notes;
  std::erase_if(notes, [](const Event& note) { return note.what.find("freeze_weights") == std::string::npos; });
  REQUIRE(notes.size() == 1);
  CHECK(notes[0].what ==
        "the tensor of sizes [30, 40]: freeze_weights left it out, since it is not known to be a weight");
  CHECK(log.lines().size() == 1);
}

TEST_CASE("a pointer that changes nothing leaves a weight frozen") {
  const Tensor weight = new_weight();
  const auto fast =
      compile([&](const Tensor& x) { return at::linear(x, weight); }, {.freeze_weights = true, .weights = {weight}});
  for (int call = 0; call < 5; ++call) {
    CHECK(weight.data_ptr() != nullptr);
    CHECK_THAT(fast, MatchesEagerOn(rows(2)));
  }
  CHECK(fast.stats().compiles == 1);
  CHECK(copies_in(fast) == if_compiled(1));
}

TEST_CASE("overlapping views of a weight do not multiply its copies") {
  const Tensor weight = new_weight();
  const auto fast =
      compile([](const Tensor& x, const Tensor& w) { return x.mm(w); }, {.freeze_weights = true, .weights = {weight}});
  const Tensor x = at::randn({2, 400});
  for (int64_t first = 0; first < 40; ++first) fast(x, weight.narrow(0, first, 400));
  CHECK(copies_in(fast) <= 4);
  fast(x, weight.flatten().narrow(0, 0, 8000).unfold(0, 400, 1).t());
  CHECK(copies_in(fast) <= 4);
}

TEST_CASE("the copies of weights that are gone are freed") {
  Tensor weight;
  const auto fast = compile([&](const Tensor& x) { return at::linear(x, weight); }, {.freeze_weights = true});
  const c10::NoGradGuard no_grad;
  for (int generation = 0; generation < 6; ++generation) {
    weight = new_weight().requires_grad_();
    CHECK_THAT(fast, MatchesEagerOn(rows(2)));
  }
  CHECK(copies_in(fast) == if_compiled(1));
}

TEST_CASE("threads that start together share one copy") {
  const Tensor weight = new_weight();
  const Tensor x = rows(2);
  const auto fast =
      compile([&](const Tensor& in) { return at::linear(in, weight); }, {.freeze_weights = true, .weights = {weight}});
  Tensors results(4);
  {
    std::vector<std::jthread> threads;
    for (Tensor& result : results) threads.emplace_back([&] { result = fast(x); });
  }
  for (const Tensor& result : results) CHECK_THAT(difference(result, at::linear(x, weight)), Equals(""));
  CHECK(copies_in(fast) == if_compiled(1));
}

}  // namespace
}  // namespace wick::test
