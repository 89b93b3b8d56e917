// What makes wick compile again, what does not, and that each call is right either way.
#include <ATen/ATen.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/linear.h>
#include <torch/serialize.h>

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <functional>
#include <sstream>

#include "helpers/subject.h"

namespace wick::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::Matches;
using WithInteger = std::function<at::Tensor(const at::Tensor&, int64_t)>;
using Shapes = std::initializer_list<std::vector<int64_t>>;

at::Tensor affine(const at::Tensor& x) { return x * 2 + 1; }

/// Checks a call at each shape against eager, and returns the number of compiles so far.
int64_t compiles_after(const Subject<Unary>& fast, Shapes shapes) {
  for (const std::vector<int64_t>& shape : shapes) {
    CAPTURE(shape);
    CHECK_THAT(fast, MatchesEagerOn(at::rand(shape)));
  }
  return fast.stats().compiles;
}

bool has_note(const Report& report, std::string_view text) {
  return std::ranges::any_of(report.notes, [&](const Event& note) { return note.what.find(text) != text.npos; });
}

TEST_CASE_METHOD(c10::InferenceMode, "sizes used as values follow each call", "[guards]") {
  const auto fast =
      compile<Unary>([](const at::Tensor& x) { return (x + at::arange(x.size(0)).unsqueeze(1)) / x.size(1); });
  CHECK(compiles_after(fast, {{3, 4}, {5, 6}, {17, 2}, {2, 67}, {3, 4}}) == 2);
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "host state follows each call", "[guards]") {
  double scale = 0.5;
  bool negates = false;
  int repeats = 1;
  const auto fast = compile<Unary>([&](at::Tensor x) {
    for (int i = 0; i < repeats; ++i) x = x * scale + 1;
    return negates ? -x : x;
  });
  REQUIRE(compiles_after(fast, {{17}}) == 1);

  SECTION("a double is an argument of the kernel") {
    for (const double next : {0.25, 1.0, 0.0, -3.0, 1e30}) {
      scale = next;
      CHECK(compiles_after(fast, {{17}}) == 1);
    }
  }
  SECTION("a flag chooses between two graphs") {
    for (const bool next : {true, false, true}) {
      negates = next;
      CHECK(compiles_after(fast, {{17}}) == 2);
    }
  }
  SECTION("each loop count is a graph") {
    for (const int next : {3, 2, 3, 1}) {
      repeats = next;
      CHECK(compiles_after(fast, {{17}}) <= 3);
    }
  }
  CHECK(fast.is_whole());
  CHECK(fast.stats().recompiles == 0);
}

struct Normalized : torch::nn::Module {
  at::Tensor forward(const at::Tensor& x) { return norm(linear(x)); }

  torch::nn::Linear linear = register_module("linear", torch::nn::Linear(5, 17));
  torch::nn::BatchNorm1d norm = register_module("norm", torch::nn::BatchNorm1d(17));
};

TEST_CASE("the next call uses replaced weights", "[guards]") {
  const at::NoGradGuard no_grad;
  const bool is_frozen = GENERATE(false, true);
  const auto model = std::make_shared<Normalized>();
  model->eval();
  auto fast = compile(model, {.freeze_weights = is_frozen});
  const at::Tensor x = at::rand({3, 5});
  const at::Tensor before = fast(x);

  SECTION("a parameter is reassigned") { model->linear->weight = at::rand({17, 5}); }
  SECTION("a parameter is reassigned with other strides") { model->linear->weight = at::rand({5, 17}).t(); }
  SECTION("set_data") { model->linear->weight.set_data(at::rand({17, 5})); }
  SECTION("a write that no version counts") { model->linear->weight.data().copy_(at::rand({17, 5})); }
  SECTION("torch::load") {
    std::stringstream file;
    torch::save(std::make_shared<Normalized>(), file);
    auto target = model;
    torch::load(target, file);
  }
  SECTION("batch-norm statistics are updated") {
    model->train();
    model->forward(at::rand({8, 5}) * 10);
    model->eval();
  }

  if (is_frozen) fast.reset();
  CHECK_THAT(fast, MatchesEagerOn(x));
  CHECK_FALSE(fast(x).allclose(before));
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "two sizes that were equal may part", "[guards]") {
  const auto fast = compile<Unary>([](const at::Tensor& x) { return x - x.sum(0) * x.sum(1, true); });
  CHECK(compiles_after(fast, {{4, 4}, {5, 5}, {5, 9}, {9, 5}}) == 2);
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "padding to a multiple of four is right for each length", "[guards]") {
  const auto fast = compile<Unary>([](const at::Tensor& x) { return at::pad(x, {0, (4 - x.size(0) % 4) % 4}) + 1; });
  for (int64_t length = 1; length <= 12; ++length) CHECK_THAT(fast, MatchesEagerOn(at::rand({length})));
  CAPTURE(fast);
  CHECK(fast.stats().compiles == 2);
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "Dynamic::Auto makes a size symbolic once it changes", "[guards]") {
  const auto fast = compile<Unary>(affine);
  CHECK(compiles_after(fast, {{3, 4}, {3, 4}}) == 1);
  CHECK(compiles_after(fast, {{5, 4}, {6, 4}, {67, 4}}) == 2);
  CHECK(compiles_after(fast, {{5, 9}, {2, 2}, {3, 17}}) == 3);
  CHECK(fast.stats().recompiles == 2);
  CHECK(fast.launches_per_call(1));
}

TEST_CASE_METHOD(c10::InferenceMode, "Dynamic::Always is symbolic from the first call, except for weights",
                 "[guards]") {
  const at::Tensor bias = at::rand({17});
  const auto fast =
      compile<Unary>([=](const at::Tensor& x) { return x + bias; }, {.dynamic = Dynamic::Always, .weights = {bias}});
  CHECK(compiles_after(fast, {{3, 4, 17}, {5, 5, 17}, {2, 67, 17}}) == 1);
  CHECK_THAT(fast.explain().graphs.at(0).guards.at(0), ContainsSubstring("[size(arg0, 0), size(arg0, 1), 17]"));
  CHECK(fast.launches_per_call(1));
}

TEST_CASE_METHOD(c10::InferenceMode, "Dynamic::Never compiles each size once", "[guards]") {
  const auto fast = compile<Unary>(affine, {.dynamic = Dynamic::Never});
  CHECK(compiles_after(fast, {{3}, {4}, {5}, {4}, {3}, {6}}) == 4);
  CHECK_THAT(fast.explain().recompiles.at(0).hint, ContainsSubstring("Dynamic::Never"));
  CHECK(fast.launches_per_call(1));
}

TEST_CASE_METHOD(c10::InferenceMode, "sizes 0 and 1 keep versions of their own", "[guards]") {
  const auto fast = compile<Unary>([](const at::Tensor& x) { return affine(x).sum(0); }, {.dynamic = Dynamic::Always});
  CHECK(compiles_after(fast, {{3, 4}, {2, 5}}) == 1);
  CHECK(compiles_after(fast, {{1, 4}, {1, 9}}) == 2);
  CHECK(compiles_after(fast, {{0, 4}, {0, 9}}) == 3);
  CHECK(compiles_after(fast, {{7, 7}, {1, 2}, {0, 2}}) == 3);
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "a symbolic size that becomes 1 broadcasts", "[guards]") {
  const auto fast = compile<Binary>([](const at::Tensor& x, const at::Tensor& y) { return x - y; });
  for (const auto [left, right] : {std::array{3, 3}, {17, 17}, {17, 1}, {1, 17}, {1, 1}, {67, 67}})
    CHECK_THAT(fast, MatchesEagerOn(at::rand({left}), at::rand({right})));
  CHECK(fast.is_whole());
  CHECK_THROWS_AS(fast(at::rand({17}), at::rand({18})), c10::Error);
}

TEST_CASE_METHOD(c10::InferenceMode, "strides are guarded, and offsets need not be", "[guards]") {
  const auto fast = compile<Unary>(affine);
  const at::Tensor pool = at::rand({200});
  for (const int64_t offset : {0, 1, 7}) CHECK_THAT(fast, MatchesEagerOn(pool.as_strided({4, 4}, {4, 1}, offset)));
  CHECK(fast.stats().compiles == 1);
  for (const auto strides : {std::array<int64_t, 2>{1, 4}, {9, 1}, {8, 2}, {0, 1}, {1, 1}, {11, 1}, {2, 20}})
    CHECK_THAT(fast, MatchesEagerOn(pool.as_strided({4, 4}, strides)));
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "a write is guarded on what it overlaps", "[guards]") {
  const auto fast = compile<Binary>([](const at::Tensor& x, const at::Tensor& y) { return x.copy_(y * 2); });
  const at::Tensor pool = at::rand({200});
  for (const int64_t start : {100, 0, 9, 11, 100})
    CHECK_THAT(fast, MatchesEagerOn(pool.narrow(0, 10, 67), pool.narrow(0, start, 67)));
  CHECK(fast.stats().compiles == 2);
  CHECK_THAT(fast.explain().recompiles.at(0).what, ContainsSubstring("alias_set"));
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "past the recompile limit, misses run on the reference backend", "[guards]") {
  const auto fast = compile<Unary>(affine, {.dynamic = Dynamic::Never, .recompile_limit = 2});
  CHECK(compiles_after(fast, {{2}, {3}, {4}, {5}, {2}, {3}}) == 2);
  CHECK(fast.stats().reference_runs == (generates_code() ? 2 : 6));
  CHECK(has_note(fast.explain(), "recompile limit of 2"));
  CHECK(compiles_after(fast, {{2, 2}}) == 3);  // Another structure has a limit of its own.
}

TEST_CASE_METHOD(c10::InferenceMode, "past max_graphs, the least recently used graph goes", "[guards]") {
  const auto fast = compile<Unary>(affine, {.dynamic = Dynamic::Never, .max_graphs = 2});
  CHECK(compiles_after(fast, {{2}, {3, 3}, {2}}) == 2);
  CHECK_FALSE(has_note(fast.explain(), "evicted"));
  CHECK(compiles_after(fast, {{4}}) == 3);
  CHECK(compiles_after(fast, {{4}, {2}}) == 3);
  CHECK(compiles_after(fast, {{3, 3}}) == 4);
  CHECK(compiles_after(fast, {{2}}) == 4);
  CHECK(compiles_after(fast, {{4}}) == 5);
  CHECK(fast.explain().graphs.size() == 2);
  CHECK(has_note(fast.explain(), "evicted"));
  CHECK(fast.launches_per_call(1));
}

TEST_CASE("limits below 1 are refused", "[guards]") {
  CHECK_THROWS_AS(compile<Unary>(affine, {.recompile_limit = 0}), Error);
  CHECK_THROWS_AS(compile<Unary>(affine, {.max_graphs = 0}), Error);
}

TEST_CASE_METHOD(c10::InferenceMode, "seal stops compiling, and reset forgets and unseals", "[guards]") {
  auto fast = compile<Unary>(affine);
  CHECK(compiles_after(fast, {{3}, {4}}) == 2);
  fast.seal();
  CHECK(compiles_after(fast, {{67}, {1}, {2, 2}}) == 2);
  CHECK(fast.stats().reference_runs == (generates_code() ? 2 : 5));
  CHECK(has_note(fast.explain(), "seal()"));

  fast.reset();
  CHECK(fast.explain().graphs.empty());
  CHECK(fast.stats().memory_bytes == 0);
  CHECK(compiles_after(fast, {{3}}) == 3);
  CHECK(compiles_after(fast, {{4}, {5}}) == 4);
}

TEST_CASE_METHOD(c10::InferenceMode, "a product that the host computed is symbolic", "[guards]") {
  const auto fast = compile<WithInteger>([](const at::Tensor& x, int64_t ratio) {
    return x.unsqueeze(1).expand({-1, ratio}).reshape({x.size(0) * ratio}) + at::arange(x.size(0) * ratio);
  });
  for (const auto [height, ratio] : {std::array<int64_t, 2>{3, 2}, {4, 4}, {17, 3}, {2, 9}})
    CHECK_THAT(fast, MatchesEagerOn(at::rand({height}), ratio));
  CAPTURE(fast);
  CHECK(fast.stats().compiles == 2);
  CHECK(fast.launches_per_call(1));
}

TEST_CASE_METHOD(c10::InferenceMode, "a quotient that the host computed is symbolic", "[guards]") {
  const auto fast = compile<Unary>([](const at::Tensor& x) { return x.view({x.size(0) / 7, 7}).t().contiguous(); });
  CHECK(compiles_after(fast, {{14}, {49}, {21}, {700}}) == 2);
  CHECK(fast.launches_per_call(1));
  CHECK_THROWS_AS(fast(at::rand({22})), c10::Error);
}

TEST_CASE_METHOD(c10::InferenceMode, "a slice start is symbolic, and may leave the range", "[guards]") {
  const auto fast =
      compile<WithInteger>([](const at::Tensor& x, int64_t start) { return affine(affine(x).slice(0, start)); });
  const at::Tensor x = at::rand({67});
  for (const int64_t start : {2, 5, 0, 1, 40, 65}) CHECK_THAT(fast, MatchesEagerOn(x, start));
  CAPTURE(fast);
  CHECK(fast.stats().compiles == 2);
  for (const int64_t start : {66, 67, 500, -3, -500, 7}) CHECK_THAT(fast, MatchesEagerOn(x, start));
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "a value from item() is symbolic", "[guards]") {
  const auto fast = compile<Unary>([](const at::Tensor& x) {
    const auto count = (x > 0).sum().item<int64_t>();
    return x.narrow(0, 0, count) * count + at::arange(count);
  });
  for (const int64_t count : {5, 9, 2, 17, 67}) CHECK_THAT(fast, MatchesEagerOn(count - at::arange(67, at::kFloat)));
  CAPTURE(fast);
  CHECK(fast.stats().graph_breaks == 5);
  CHECK(fast.stats().compiles == 3);  // One before the break, and two after it.
}

TEST_CASE_METHOD(c10::InferenceMode, "an integer that merely equalled a size so far is not taken for it", "[guards]") {
  const WithInteger program =
      GENERATE(WithInteger([](const at::Tensor& x, int64_t n) { return x * n; }),
               WithInteger([](const at::Tensor& x, int64_t n) { return affine(x).slice(0, 0, n) + 1; }),
               WithInteger([](const at::Tensor& x, int64_t n) { return x.repeat({n, 1}); }),
               WithInteger([](const at::Tensor& x, int64_t n) { return x.roll(n); }),
               WithInteger([](const at::Tensor& x, int64_t n) { return affine(x).view({n, -1}).sum(1); }),
               WithInteger([](const at::Tensor& x, int64_t n) { return x + at::arange(n).unsqueeze(1); }));
  const auto fast = compile(program, {.dynamic = GENERATE(Dynamic::Auto, Dynamic::Always)});
  for (const auto [size, n] : {std::array<int64_t, 2>{4, 4}, {6, 6}, {8, 8}, {8, 4}, {18, 2}, {18, 1}, {5, 5}})
    CHECK_THAT(fast, MatchesEagerOn(at::rand({size}), n));
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "a special exponent holds only while it is the exponent", "[guards]") {
  double exponent = 0;
  const auto fast = compile<Unary>([&](const at::Tensor& x) { return x.pow(exponent); });
  for (const double next : {2.0, 2.5, 0.5, 1.75, 2.0, -1.0, 3.0, 0.5}) {
    exponent = next;
    CHECK_THAT(fast, MatchesEagerOn(at::tensor({0.25F, 3.0F, -2.0F, -INFINITY})));
  }
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "explain says what changed, where, and what follows", "[guards]") {
  const auto fast = compile<Unary>(affine, {.name = "affine"});
  compiles_after(fast, {{2, 16}, {2, 23}, {2, 30}, {2, 1}});
  const Report report = fast.explain();
  REQUIRE(report.recompiles.size() == 2);
  CHECK(report.recompiles[0].what == "graph 0: size(arg0, 1) was 16, now 23");
  CHECK(report.recompiles[0].count == 1);
  CHECK_THAT(report.recompiles[0].where, Matches(R"(\w+\.(cpp|h):\d+ \(.+\))"));
  CHECK_THAT(report.recompiles[0].hint, ContainsSubstring("symbolic from here on"));
  CHECK_THAT(report.recompiles[1].what, ContainsSubstring("size(arg0, 1) >= 2"));

  REQUIRE(report.graphs.size() == 3);
  CHECK(report.graphs[1].id == 0);
  CHECK(report.graphs[1].runs == 2);
  CHECK(report.graphs[1].kernels.size() == (generates_code() ? 1 : 0));
  CHECK(report.graphs[1].guards.at(0) == "arg0 is f32[2, size(arg0, 1)] with strides [size(arg0, 1), 1]");
  CHECK_THAT(c10::str(report), ContainsSubstring("affine") && ContainsSubstring("was 16, now 23"));
}

}  // namespace
}  // namespace wick::test
