// The work of a compile grows with the graph and no faster. These are counts; wick_growth has the times.
#include <c10/core/InferenceMode.h>
#include <pthread.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/long_programs.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;

auto compile_steps(const LongProgram& program, const Regime& regime, int64_t steps) {
  return compile([&program, steps](const Tensors& in) { return program.run(in, steps); }, {.dynamic = regime.dynamic});
}

Stats stats_after_steps(const LongProgram& program, const Regime& regime, int64_t steps) {
  const auto fast = compile_steps(program, regime, steps);
  if (regime.follows_other_size) fast(program.arguments(steps, 5));
  CHECK_THAT(fast, MatchesEagerOn(program.arguments(steps, 4)));
  CHECK(fast.avoids_reference());
  CHECK(fast.stats().fallback_ops == 0);
  return fast.stats();
}

TEST_CASE_METHOD(c10::InferenceMode, "ten times the steps take at most fifteen times the work", "[growth]") {
  constexpr int64_t kMostWorkPerStep = 50'000;
  const LongProgram program = GENERATE(from_range(long_programs::kAll));
  const Regime regime = GENERATE(from_range(kRegimes));
  CAPTURE(program.name, regime.name);
  const Stats few = stats_after_steps(program, regime, 100);
  const Stats many = stats_after_steps(program, regime, 1000);
  CHECK(many.compile_work <= 15 * few.compile_work);
  CHECK(many.compile_work <= (regime.follows_other_size ? 2 : 1) * 1000 * kMostWorkPerStep);
  CHECK(many.kernel_launches <= 15 * few.kernel_launches);
  CHECK(many.memory_bytes <= 32 << 20);
}

TEST_CASE_METHOD(c10::InferenceMode, "a long symbolic graph serves further sizes", "[growth]") {
  constexpr int64_t kSteps = 40;
  const LongProgram program = GENERATE(from_range(long_programs::kAll));
  const auto fast = compile_steps(program, kRegimes[1], kSteps);
  CAPTURE(program.name);
  for (const int64_t size : {4, 5, 7, 3, 18}) CHECK_THAT(fast, MatchesEagerOn(program.arguments(kSteps, size)));
  CHECK(fast.stats().compiles == 2);
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "each part of a long cat may have any length", "[growth]") {
  const auto fast =
      compile([](const Tensors& parts) { return at::cat(parts, 1).cumsum(1); }, {.dynamic = Dynamic::Always});
  for (int64_t call = 0; call < 4; ++call) {
    Tensors parts;
    for (int64_t part = 0; part < 50; ++part) parts.push_back(at::randint(9, {3, 2 + part * call % 11}));
    CHECK_THAT(fast, MatchesEagerOn(parts));
  }
  CHECK(fast.stats().compiles == 1);
}

TEST_CASE_METHOD(c10::InferenceMode, "a long split checks that its sizes add up", "[growth]") {
  std::vector<int64_t> lengths(30, 3);
  const auto fast =
      compile([&](const Tensor& x) { return x.split_with_sizes(lengths)[25] + 1; }, {.dynamic = Dynamic::Always});
  CHECK_THAT(fast, MatchesEagerOn(at::rand({90})));
  lengths[1] = 7;
  CHECK_THROWS_AS(fast(at::rand({90})), c10::Error);
  CHECK_THAT(fast, MatchesEagerOn(at::rand({94})));
  CHECK(fast.stats().compiles == 1);
}

TEST_CASE_METHOD(c10::InferenceMode, "a graph past its budget runs on LibTorch, and says so", "[growth]") {
  // Each of ten sizes becomes a sum of three symbols, so the number of elements has 59,049 terms.
  const auto fast = compile([](const Tensor& x) { return at::constant_pad_nd(x, std::vector<int64_t>(20, 2)).sum(); },
                            {.dynamic = Dynamic::Always});
  CHECK_THAT(fast, MatchesEagerOn(at::ones(std::vector<int64_t>(10, 2), at::kByte)));
  CHECK(fast.stats().reference_runs == 1);
  CHECK_THAT(fast.explain().notes.at(0).what, Catch::Matchers::ContainsSubstring("than its budget allows"));
}

TEST_CASE("a long chain of indices fits on a small stack", "[growth]") {
  const auto run = [](void* result) -> void* {
    const auto fast = wick::compile([](const Tensor& table, Tensor index) {
      for (int step = 0; step < 400; ++step) index = (index + 1).remainder(7);
      return table.index_select(0, index);
    });
    *static_cast<Tensor*>(result) = fast(at::arange(7) * 10, at::arange(3));
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
#ifndef __SANITIZE_ADDRESS__
  pthread_attr_setstacksize(&attributes, 160 << 10);
#endif
  Tensor result;
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run, &result) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  CHECK(result.equal(at::arange(1, 4) * 10));
}

TEST_CASE_METHOD(c10::InferenceMode, "memory_bytes counts guards and steps", "[growth]") {
  const auto held_after = [](int64_t steps) {
    const auto fast = compile_steps(long_programs::kAll[0], kRegimes[0], steps);
    fast(long_programs::equal_parts(steps, 0));
    return fast.stats().memory_bytes;
  };
  CHECK(held_after(1000) > held_after(100) + 900 * 64);
}

Tensor many_graphs(Tensor x, int64_t first, int64_t count) {
  for (int64_t graph = first; graph < first + count; ++graph) {
    for (int64_t step = 0; step <= graph; ++step) x = x.neg();
    graph_break();
  }
  return x;
}

TEST_CASE_METHOD(c10::InferenceMode, "one warm-up call compiles all of its graphs", "[growth]") {
  auto fast = compile(many_graphs);
  fast(at::rand({8}), 0, 70);
  fast.seal();
  CHECK(fast.stats().compiles == 70);
  CHECK_THAT(fast, MatchesEagerOn(at::rand({8}), 0, 70));
  CHECK(fast.avoids_reference());
}

TEST_CASE_METHOD(c10::InferenceMode, "graphs that never come again stop being compiled", "[growth]") {
  const int64_t graphs_per_call = GENERATE(1, 60);
  const auto fast = compile(many_graphs, {.max_graphs = 40});
  for (int64_t first = 0; first < 60; first += graphs_per_call) fast(at::rand({8}), first, graphs_per_call);
  CHECK(fast.stats().compiles == (graphs_per_call == 1 ? 32 : 40));
}

}  // namespace
}  // namespace wick::test
