#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <thread>

#include "helpers/exported.h"
#include "helpers/scopes.h"

namespace wick::test {
namespace {

TEST_CASE("threads share a loaded model, while it is compiled and reset", "[pt2]") {
  const ScopedThreads threads(1);
  const std::string name = std::string("programs/") + GENERATE("mlp", "library_calls", "cond", "nested");
  Loaded model = load(exported_file(name + ".pt2"), {.background = GENERATE(false, true)});
  const std::vector<RecordedCall> calls = recorded_calls(name);
  std::atomic<int> faults = 0;
  const auto serve = [&](bool resets) {
    for (size_t number = 0; number < 60; ++number) {
      const RecordedCall& call = calls[number % calls.size()];
      faults += difference(model(call.arguments, call.keywords), call.results).empty() ? 0 : 1;
      if (resets && number % 25 == 10) model.reset();
    }
  };
  {
    const std::jthread first(serve, false);
    const std::jthread second(serve, false);
    serve(true);
  }
  CHECK(faults == 0);
}

TEST_CASE("calls of a model with buffers take turns", "[pt2]") {
  const ScopedThreads threads(1);
  const Loaded model = load(exported_file("programs/cache.pt2"));
  const auto step = [&] {
    return model(at::ones({1, 8}), at::tensor({int64_t{0}})).toTupleRef().elements()[1].toTensor();
  };
  {
    const auto serve = [&] {
      for (int call = 0; call < 50; ++call) step();
    };
    const std::jthread other(serve);
    serve();
  }
  CHECK(step().item<int64_t>() == 101);
}

}  // namespace
}  // namespace wick::test
