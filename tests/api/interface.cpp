// What wick::compile accepts, its options, and the environment.
#include <ATen/ATen.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/pickle.h>
#include <torch/nn/modules/linear.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;
using Catch::Matchers::ContainsSubstring;

Tensor swish(const Tensor& x) { return x * x.sigmoid(); }

struct Block : torch::nn::Module {
  Tensor forward(const Tensor& x) { return swish(linear(x)) + offset; }
  [[nodiscard]] Tensor shifted(const Tensor& x) const { return x + offset; }

  torch::nn::Linear linear = register_module("linear", torch::nn::Linear(4, 3));
  Tensor offset = register_buffer("offset", at::randn({3}));
};

torch::jit::Module script_module() {
  torch::jit::Module module("Scaled");
  module.register_attribute("training", c10::BoolType::get(), false);
  module.register_parameter("weight", at::randn({4}), false);
  module.define(R"(
def forward(self, x, y):
    return torch.relu(x * self.weight + y).view(x.size(0) * 2, -1).softmax(-1)
)");
  return module;
}

TEST_CASE("any callable, signature and result type will do", "[trace]") {
  const Tensor x = at::randn({5});
  CHECK_THAT(compile(swish), MatchesEagerOn(x));
  CHECK(wick::compile([count = 0](const Tensor& a) mutable { return (a * ++count).sum().item<float>(); })(
            at::ones({2})) == 2);
  CHECK(*wick::compile([](std::unique_ptr<int> owned) { return owned; })(std::make_unique<int>(7)) == 7);

  Tensor target = x.clone();
  const Tensor& same = wick::compile([](Tensor& a, const std::optional<Tensor>& b, const Tensors& c) -> Tensor& {
    return a.add_(*b).sub_(c[0]);
  })(target, at::ones({5}), Tensors{x});
  CHECK(&same == &target);
  CHECK(at::allclose(target, at::ones({5})));
}

TEST_CASE("a module is wrapped by its holder or a shared_ptr", "[trace]") {
  const auto block = std::make_shared<Block>();
  const c10::InferenceMode inference;
  const auto fast = compile(block);
  CHECK_THAT(fast, MatchesEagerOn(at::randn({2, 6, 4})));
  CHECK(fast.run(&Block::shifted, block, at::zeros({3})).equal(block->offset));
  CHECK(fast.is_whole());
  CHECK_THAT(compile(block->linear), MatchesEagerOn(at::randn({4})));
}

TEST_CASE("a TorchScript module takes arguments or a stack", "[trace]") {
  const CapturedLog log;
  const c10::InferenceMode inference;
  const Tensor x = at::randn({3, 4});
  const torch::jit::Module module = script_module();
  const Tensor expected = module.clone().forward({x, x}).toTensor();
  for (const torch::jit::Module& form : {module, torch::jit::freeze(module.clone())}) {
    const auto fast = compile(form);
    for (int call = 0; call < 3; ++call) CHECK(difference(fast(x, x).toTensor(), expected).empty());
    CHECK(difference(fast(std::vector<c10::IValue>{x, x}).toTensor(), expected).empty());
    CHECK(fast.is_whole());
    CHECK(fast.launches_per_call(1));
  }
  CHECK(log.lines().empty());
}

TEST_CASE("a TorchScript module that has already run gets a warning", "[trace]") {
  const CapturedLog log;
  torch::jit::Module module = script_module();
  const Tensor x = at::randn({3, 4});
  for (int call = 0; call < 3; ++call) module.forward({x, x});
  CHECK(at::allclose(wick::compile(module)(x, x).toTensor(), module.forward({x, x}).toTensor()));
  REQUIRE(log.lines().size() == 1);
  CHECK_THAT(log.lines()[0], ContainsSubstring("has already run"));
}

TEST_CASE("saving a pending tensor saves its data", "[trace]") {
  const Tensor x = at::randn({5});
  const auto fast = wick::compile([](const Tensor& a) { return torch::jit::pickle_save(a * 2); });
  CHECK(torch::jit::pickle_load(fast(x)).toTensor().equal(x * 2));
  CHECK(fast.stats().graph_breaks == 1);
}

TEST_CASE("composite operators are seen through", "[trace]") {
  const auto fast = compile([](const Tensor& x) {
    const std::vector<Tensor> halves = at::einsum("ij,kj->ik", {x, x}).chunk(2, 1);
    return at::rms_norm(halves[0] * halves[1], {2}).flatten().to(at::kDouble);
  });
  CHECK_THAT(fast, MatchesEagerOn(at::ones({4, 3})));
  CHECK(fast.is_whole());
}

TEST_CASE("a nested compiled call joins the outer graph, and copies share a cache", "[trace]") {
  const auto inner = wick::compile(swish);
  const auto outer = compile([&](const Tensor& x) { return inner(x + 1) * 2; });
  const auto copy = outer;  // NOLINT(performance-unnecessary-copy-initialization)
  outer(at::randn({5}));
  copy(at::randn({5}));
  CHECK(outer.launches_per_call(1));
  CHECK(outer.stats().calls == 2);
  CHECK(outer.stats().compiles == 1);
  CHECK(inner.stats().graph_runs == 0);
}

TEST_CASE("the reference backend runs the same graphs", "[trace]") {
  const auto fast = compile(swish, {.backend = Backend::Reference});
  CHECK_THAT(fast, MatchesEagerOn(at::randn({5})));
  CHECK(fast.stats().reference_runs == 1);
  CHECK(fast.stats().kernel_launches == 0);
}

TEST_CASE("memory is counted, and reset() returns it", "[trace]") {
  auto fast = wick::compile([](const Tensor& x) { return at::mm(x + 1, x).relu(); }, {.verify = true});
  fast(at::randn({32, 32}));
  CHECK(fast.stats().memory_bytes > 0);
  CHECK(fast.stats().compile_time.count() > 0);
  fast.reset();
  CHECK(fast.stats().memory_bytes == 0);
}

TEST_CASE("WICK_DISABLE runs the function untraced", "[trace]") {
  const ScopedVariable disable("WICK_DISABLE", "1");
  const auto fast = compile(swish);
  CHECK_THAT(fast, MatchesEagerOn(at::randn({5})));
  CHECK(fast.stats().calls == 1);
  CHECK(fast.stats().graph_runs == 0);
}

TEST_CASE("WICK_LOG prints each stage", "[trace]") {
  const bool has_kernels = generates_code();
  const ScopedVariable topics("WICK_LOG", "Graphs, guards,ir,asm,recompiles");
  const CapturedLog log;
  const auto fast = wick::compile(swish, {.name = "swish"});
  fast(at::randn({5}));
  fast(at::randn({6}));
  const std::string text = c10::Join("\n", log.lines());
  CHECK_THAT(text, ContainsSubstring("= sigmoid(t0)") && ContainsSubstring("arg0 is f32[5]") &&
                       ContainsSubstring("size(arg0, 0) was 5, now 6"));
  if (has_kernels) CHECK_THAT(text, ContainsSubstring("for i0 < s0 vector") && ContainsSubstring("vmulps"));
}

TEST_CASE("WICK_LOG prints the program and the schedule, and WICK_SKIP leaves a pass out", "[trace]") {
  if (!generates_code()) SKIP("no code is generated");
  const ScopedVariable topics("WICK_LOG", "program,schedule");
  const CapturedLog log;
  const auto fused = test::compile<Unary>(swish);
  const ScopedVariable skipped("WICK_SKIP", "inlining, merging");
  const auto unfused = test::compile<Unary>(swish);
  for (const auto* fast : {&fused, &unfused}) CHECK_THAT(*fast, MatchesEagerOn(at::randn({5})));
  CHECK(fused.launches_per_call(1));
  CHECK(unfused.launches_per_call(2));
  CHECK_THAT(c10::Join("\n", log.lines()),
             ContainsSubstring("program of graph 0, after lowering") && ContainsSubstring("schedule of graph 0"));
}

TEST_CASE("the report says when no code can be generated", "[trace]") {
  const ScopedVariable isa("WICK_ISA", "none");
  const auto fast = wick::compile(swish);
  const auto by_choice = wick::compile(swish, {.backend = Backend::Reference});
  for (int call = 0; call < 2; ++call) fast(at::rand({5})), by_choice(at::rand({5}));
  const std::vector<Event> notes = fast.explain().notes;
  REQUIRE(notes.size() == 1);
  CHECK_THAT(notes[0].what, ContainsSubstring("no code is generated"));
  CHECK(notes[0].count == 2);
  CHECK(by_choice.explain().notes.empty());
}

TEST_CASE("bad settings get an error that names them", "[trace]") {
  CHECK_THROWS_WITH(wick::compile(swish, {.max_graphs = 0}), ContainsSubstring("max_graphs"));
  for (const char* variable : {"WICK_ISA", "WICK_LOG", "WICK_SKIP", "WICK_DISABLE"}) {
    const ScopedVariable bad(variable, "sse9");
    CHECK_THROWS_WITH(wick::compile(swish), ContainsSubstring(variable) && ContainsSubstring("sse9"));
  }
}

}  // namespace
}  // namespace wick::test
