// TorchScript modules that run from a plan, and those that must be traced.
#include <ATen/ATen.h>
#include <torch/csrc/jit/api/module.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/compare.h"
#include "helpers/dispatched.h"
#include "helpers/exported.h"

namespace wick::test {
namespace {

torch::jit::Module scripted(const std::string& source) {
  torch::jit::Module inner("Inner");
  inner.register_parameter("weight", at::randn({8, 8}), false);
  inner.define("def forward(self, x):\n  return torch.linear(x, self.weight)\n");
  torch::jit::Module module("Scripted");
  module.register_module("inner", inner);
  module.register_buffer("total", at::zeros({8}));
  module.register_attribute("gain", c10::FloatType::get(), 2.0);
  module.register_attribute("calls", c10::IntType::get(), 0);
  module.define(source);
  return module;
}

std::vector<c10::IValue> as_leaves(const c10::IValue& result) {
  return result.isTuple() ? result.toTupleRef().elements().vec() : std::vector{result};
}

TEST_CASE("a TorchScript module without effects runs from its plan, and follows its attributes", "[script]") {
  const c10::InferenceMode inference(GENERATE(false, true));
  const c10::NoGradGuard no_grad;
  torch::jit::Module module = scripted(R"(
def forward(self, x, rounds: int = 2, bias: Optional[Tensor] = None):
  parts = []
  for step in range(rounds):
    x = self.inner.forward(x).tanh() * self.gain
    parts.append(x if x.size(0) > 3 else -x)
  if bias is not None:
    x = x + bias
  return torch.cat(parts).view(rounds, x.size(0), -1), x, x.size(0) // 2
)");
  const auto fast = wick::compile(module, {.freeze_weights = GENERATE(false, true)});
  const auto check = [&](const std::vector<c10::IValue>& arguments) {
    for (int call = 0; call < 2; ++call)
      CHECK(difference(fast(arguments), as_leaves(module.forward(arguments))).empty());
    CHECK((operators_in([&] { fast(arguments); }) == 0) == generates_code());
  };
  const at::Tensor x = at::randn({4, 8});
  check({x});
  check({at::randn({2, 8}), 3});
  check({x, 1, x});
  module.setattr("gain", 0.5);
  check({x});
  torch::jit::Module inner = module.attr("inner").toModule();
  inner.attr("weight").toTensor().mul_(0.5);
  check({x});
  inner.setattr("weight", at::randn({8, 8}));
  check({x});
  CHECK(fast.stats().graph_runs == fast.stats().calls);
}

TEST_CASE("a TorchScript module with effects, or that looks at data, is traced", "[script]") {
  const c10::NoGradGuard no_grad;
  const std::string body =
      GENERATE("self.calls += 1\n  return x * self.calls", "self.total.add_(x[0])\n  return x + self.total",
               "return x.mul_(2) + y", "return x if bool(x.sum() > 0) else -y", "return x + (1 if x is y else 2)",
               "return x * float(y[0, 0])", "return x + x.storage_offset()", "return x + torch.rand_like(x)");
  CAPTURE(body);
  torch::jit::Module module = scripted("def forward(self, x, y):\n  " + body + "\n");
  torch::jit::Module twin = module.deepcopy();
  const auto fast = wick::compile(module);
  for (int64_t call = 0; call < 6; ++call) {
    const at::Tensor all = at::randn({12, 8});
    const auto arguments = [&](const at::Tensor& whole) {
      const at::Tensor x = whole.narrow(0, call, 4);
      at::manual_seed(call);
      return std::vector<c10::IValue>{x, call % 2 == 0 ? x : whole.narrow(0, 8, 4)};
    };
    const c10::IValue expected = twin.forward(arguments(all.clone()));
    CHECK(difference(fast(arguments(all)), {expected}).empty());
  }
}

TEST_CASE("a played module's errors are TorchScript's own", "[script]") {
  const c10::NoGradGuard no_grad;
  const auto fast = wick::compile(scripted("def forward(self, x, index):\n  return self.inner.forward(x)[index]\n"));
  const at::Tensor x = at::randn({4, 8});
  const auto pick = [&](int64_t row) { return fast(x, at::tensor({row})).toTensor(); };
  const at::Tensor first = pick(1);
  CHECK_THROWS_WITH(pick(4), Catch::Matchers::ContainsSubstring("TorchScript") &&
                                 Catch::Matchers::ContainsSubstring("out of bounds"));
  CHECK_THROWS_WITH(fast(at::randn({4, 9}), at::tensor({0})),
                    Catch::Matchers::ContainsSubstring("cannot be multiplied"));
  CHECK_THROWS_WITH(fast(x), Catch::Matchers::ContainsSubstring("missing value for argument 'index'"));
  CHECK(pick(1).equal(first));
}

TEST_CASE("a TorchScript module's autograd flags are eager's", "[script]") {
  const auto asking = wick::compile(scripted("def forward(self, x):\n  return (x.requires_grad_(True) * x).sum()\n"));
  CHECK(asking(at::ones({8})).toTensor().requires_grad());
  const torch::jit::Module module = scripted("def forward(self):\n  return self.inner.weight.t().detach()\n");
  module.attr("inner").toModule().attr("weight").toTensor().set_requires_grad(true);
  const c10::NoGradGuard no_grad;
  CHECK_FALSE(wick::compile(module)().toTensor().requires_grad());
}

TEST_CASE("a played module's bags must start at zero", "[script]") {
  const c10::NoGradGuard no_grad;
  const auto fast =
      wick::compile(scripted("def forward(self, rows):\n  return torch.embedding_bag(self.inner.weight, rows.clamp(0, "
                             "7), torch.arange(1, 6, 2))[0]\n"));
  CHECK_THROWS(fast(at::arange(6)));
}

}  // namespace
}  // namespace wick::test
