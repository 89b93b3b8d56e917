// Only the line that makes the model has to change.
#include <ATen/ATen.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/nn/modules/container/any.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>
#include <wick/wick.h>

#include <catch2/catch_test_macros.hpp>

#include "helpers/compare.h"

namespace wick::test {
namespace {

struct Shifted : torch::nn::Module {
  // NOLINTNEXTLINE(readability-make-member-function-const): an AnyModule takes no other
  at::Tensor forward(const at::Tensor& x) { return x.mm(weight) + 1; }

  at::Tensor weight = register_parameter("weight", at::randn({40, 40}));
};

struct Halves : torch::nn::Module {
  // NOLINTNEXTLINE(readability-make-member-function-const)
  std::vector<at::Tensor> forward(const at::Tensor& x) { return (x * factor).chunk(2); }

  int factor = 2;
};

torch::jit::Module scaling_script() {
  torch::jit::Module module("Scaling");
  module.register_attribute("training", c10::BoolType::get(), false);
  module.define("def forward(self, x, scale: float = 1.0, shift: int = 0):\n    return x * scale + shift\n");
  return module;
}

TEST_CASE("a module may be given in any way, and its weights are found", "[api]") {
  const auto net = std::make_shared<Shifted>();
  const torch::NoGradGuard no_grad;
  const at::Tensor x = at::randn({3, 40});
  const auto check = [&](const auto& model) {
    auto fast = wick::compile(model, {.freeze_weights = true});
    for (const at::Tensor& y : {fast(x), fast.forward(x), fast->forward(x)})
      CHECK(difference(y, net->forward(x)).empty());
    CHECK(fast->stats().graph_runs == 3);
    auto copy = model;
    CHECK(detail::weights_of(detail::model_of(copy)).parameters.at(0).is_same(net->weight));
  };
  check(net);
  check(net.get());
  check(*net);
  check(std::ref(*net));
  check(std::cref(net));
  check(torch::nn::AnyModule(net));
  check(torch::nn::Sequential(net));
}

TEST_CASE("a pointer or a reference sees later changes, and a result may be named", "[api]") {
  const auto halves = std::make_shared<Halves>();
  const auto by_reference = wick::compile(std::ref(*halves));
  const auto any = wick::compile(torch::nn::AnyModule(halves));
  halves->factor = 3;
  CHECK(by_reference(at::ones({2}))[1].item<float>() == 3);
  CHECK(any.forward<std::vector<at::Tensor>>(at::ones({2}))[1].item<float>() == 3);
  const auto join = wick::compile([](const std::vector<at::Tensor>& parts) { return at::cat(parts); });
  CHECK(join.forward({at::ones({2}), at::ones({3})}).numel() == 5);
}

TEST_CASE("TorchScript takes braces and keywords, by value or through a pointer", "[api]") {
  const auto module = std::make_shared<torch::jit::Module>(scaling_script());
  const at::Tensor x = at::ones({4});
  const auto check = [&](const auto& model) {
    const auto fast = wick::compile(model);
    const auto first = [](const c10::IValue& y) { return y.toTensor()[0].item<float>(); };
    CHECK(first(fast({x})) == 1);
    CHECK(first(fast({x, 2.0})) == 2);
    CHECK(first(fast.forward({x, 2.0, 1})) == 3);
    CHECK(first(fast->forward({x}, {{"shift", 3}})) == 4);
    CHECK(first(fast(x, Keywords{{"scale", 5.0}})) == 5);
    CHECK(first(fast({}, {{"x", x}, {"scale", 6.0}})) == 6);
    CHECK(fast.stats().graph_runs == 6);
    CHECK_THROWS(fast({x}, {{"unknown", 1}}));
  };
  check(*module);
  check(module);
  check(module.get());
  check(std::cref(*module));
}

TEST_CASE("nothing is no model", "[api]") {
  CHECK_THROWS_AS(wick::compile(std::shared_ptr<Shifted>()), Error);
  CHECK_THROWS_AS(wick::compile(static_cast<torch::jit::Module*>(nullptr)), Error);
  CHECK_THROWS_AS(wick::compile(torch::nn::Linear(nullptr)), Error);
  CHECK_THROWS_AS(wick::compile(torch::nn::AnyModule()), Error);
}

}  // namespace
}  // namespace wick::test
