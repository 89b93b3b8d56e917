// What becomes of a loaded model's calls: graphs, steps in LibTorch, and errors.
#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/compare.h"
#include "helpers/dispatched.h"
#include "helpers/exported.h"
#include "pt2/operators.h"

namespace wick::test {
namespace {

Loaded load_for_plans(const std::string& name, Options options = {}) {
  return load(exported_file("programs/" + name + ".pt2"), std::move(options));
}

TEST_CASE("an operator that is not compiled is a step of the one graph", "[pt2]") {
  const std::string name = GENERATE("library_calls", "custom", "random", "asserts");
  const Loaded model = load_for_plans(name, {.profile = GENERATE(false, true)});
  check_recorded_calls(model, "programs/" + name);
  const Stats stats = model.stats();
  CAPTURE(name, model.explain());
  CHECK(stats.graph_runs == stats.calls);
  CHECK(stats.graph_breaks == 0);
  CHECK(stats.fallback_ops >= stats.calls);
  const Event slowest = model.explain().fallbacks.at(0);
  CHECK(slowest.where.starts_with("programs.py:"));
  CHECK(slowest.time.count() > 0);
  const std::vector<KernelSummary> steps = model.explain().graphs.at(0).kernels;
  const auto is_libtorchs = [](const KernelSummary& step) { return step.name.starts_with("LibTorch's"); };
  CHECK(std::ranges::count_if(steps, is_libtorchs) == (generates_code() ? stats.fallback_ops / stats.calls : 0));
  std::ostringstream page;
  write_html(page, model.explain());
  CHECK_THAT(page.str(), Catch::Matchers::ContainsSubstring("::"));
  CHECK_THROWS_AS(load_for_plans(name, {.fullgraph = true})(at::zeros({4, 8})), GraphBreakError);
}

TEST_CASE("all sizes in a range share few compiles, and a size that is known runs no operator", "[pt2]") {
  const Loaded model = load_for_plans("library_calls");
  for (int64_t rows = 1; rows <= 64; ++rows) {
    const at::Tensor x = at::randn({rows, 8});
    CHECK(difference(model(x), model.eager(x).toTupleRef().elements().vec()).empty());
  }
  CHECK(model.stats().compiles <= 3);

  const Loaded chain = load_for_plans("chain");
  const at::Tensor x = at::randn({8, 8});
  const at::Tensor first = chain(x).toTensor();
  at::Tensor second;
  CHECK((operators_in([&] { second = chain(x).toTensor(); }) == 0) == generates_code());
  CHECK(second.equal(first));
}

TEST_CASE("after an error, buffers and random numbers are as eager leaves them", "[pt2]") {
  const std::string form = GENERATE("", ".core");
  const Loaded cache = load_for_plans("cache" + form);
  const Loaded twin = load_for_plans("cache" + form);
  for (const int64_t position : {0, 1, 2048, 2, -5000, 3}) {
    const at::Tensor x = at::randn({1, 8});
    const at::Tensor index = at::tensor({position});
    if (position >= 0 && position < 2048) {
      CHECK(difference(cache(x, index), twin.eager(x, index).toTupleRef().elements().vec()).empty());
    } else {
      CHECK_THROWS_AS(cache(x, index), c10::Error);
      CHECK_THROWS_AS(twin.eager(x, index), c10::Error);
    }
  }

  const Loaded random = load_for_plans("random" + form);
  const auto draw_after_error = [&](bool is_compiled) {
    at::manual_seed(1);
    const at::Tensor x = at::full({4, 8}, 100.0);
    CHECK_THROWS_AS(is_compiled ? random(x) : random.eager(x), c10::IndexError);
    return at::rand(4);
  };
  for (int call = 0; call < 3; ++call) CHECK(draw_after_error(true).equal(draw_after_error(false)));
}

TEST_CASE("a custom operator is called once, whatever it does", "[pt2]") {
  const auto restore = c10::make_scope_exit([] { twice_instead = nullptr; });
  const Loaded model = load_for_plans("custom", {.verify = GENERATE(false, true)});
  const at::Tensor x = at::randn({4, 8});
  std::vector<at::Tensor> seen;
  twice_instead = [&](const at::Tensor& input) { return seen.emplace_back(input) * 2; };
  model.eager(x);
  model(x);
  model(x + 1);
  REQUIRE(seen.size() == 3);
  CHECK(difference(c10::IValue(seen[1]), {seen[0]}).empty());

  int calls = 0;
  twice_instead = [&](const at::Tensor&) -> at::Tensor { throw std::domain_error(std::to_string(++calls)); };
  CHECK_THROWS_AS(model(x), std::domain_error);
  CHECK(calls == 1);

  twice_instead = [](const at::Tensor& input) {
    return at::ones({input.size(1)}, at::kDouble);
  };  // Not what it declares.
  for (int call = 0; call < 2; ++call) CHECK(difference(model(x), {model.eager(x)}).empty());
}

TEST_CASE("a loaded model goes on after seal(), reset() and eviction", "[pt2]") {
  Loaded model = load_for_plans("counter", {.max_graphs = 1});
  const Loaded twin = load_for_plans("counter");
  for (int call = 0; call < 12; ++call) {
    if (call == 4) model.seal();
    if (call == 8) model.reset();
    const at::Tensor x = at::randn({1 + call % 3, 8});
    CHECK(difference(model(x), {twin.eager(x)}).empty());
  }
  model.reset();
  CHECK(model.stats().memory_bytes == 0);
}

TEST_CASE("an operator whose result is not as declared draws its random numbers once", "[pt2]") {
  const Loaded model = load_for_plans("default_noise");
  const at::Tensor x = at::zeros({4, 8});
  c10::set_default_dtype(c10::scalarTypeToTypeMeta(at::kDouble));
  at::manual_seed(1);
  const at::Tensor actual = model(x).toTensor();
  at::manual_seed(1);
  const at::Tensor expected = model.eager(x).toTensor();
  c10::set_default_dtype(c10::scalarTypeToTypeMeta(at::kFloat));
  CHECK(difference(actual, expected).empty());
}

}  // namespace
}  // namespace wick::test
