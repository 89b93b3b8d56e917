// What PyTorch has exported gives what PyTorch gives.
#include <c10/core/InferenceMode.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "helpers/compare.h"
#include "helpers/exported.h"

namespace wick::test {
namespace {

std::string either_form(const std::string& name) { return name + GENERATE("", ".core"); }

TEST_CASE("exported programs give PyTorch's results", "[pt2]") {
  const std::string name =
      either_form(std::string("programs/") +
                  GENERATE("mlp", "bfloat16", "nested", "relations", "tied", "counter", "cache", "writes_input",
                           "training_norm", "library_calls", "complex_values", "random", "sizes_from_data", "cond",
                           "while_loop", "map_and_scan", "modes", "custom", "custom_write", "asserts", "chain"));
  const c10::InferenceMode inference(GENERATE(false, true));
  const auto fresh = [&](Options options = {}) { return load(exported_file(name + ".pt2"), std::move(options)); };
  check_recorded_calls(fresh(), name, false);
  for (const Options& options :
       {Options{}, Options{.dynamic = Dynamic::Always, .verify = true}, Options{.background = true}}) {
    CAPTURE(options.verify, options.background);
    const Loaded model = fresh(options);
    check_recorded_calls(model, name);
    model.wait();
    CAPTURE(model.explain());
    CHECK(model.stats().failed_compiles == 0);
    // The second time, no call is rehearsed. A model with buffers has moved on by then.
    const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
    if (!has("counter") && !has("cache") && !has("training") && !has("write")) check_recorded_calls(model, name);
  }
}

TEST_CASE("published architectures give PyTorch's results, as one graph", "[pt2]") {
  const std::string name = either_form(std::string("architectures/") +
                                       GENERATE("bert", "gpt2", "llama", "t5", "wav2vec2", "resnet", "mobilenet",
                                                "shufflenet", "vit", "convnext", "swin", "efficientnet"));
  const Loaded model = load(exported_file(name + ".pt2"));
  check_recorded_calls(model, name);
  const Stats first = model.stats();
  check_recorded_calls(model, name);
  const Stats stats = model.stats();
  CAPTURE(name, model.explain());
  CHECK(stats.graph_runs == stats.calls);
  CHECK(stats.compiles == first.compiles);
  CHECK(stats.fallback_ops == 0);
  CHECK(stats.reference_runs == (generates_code() ? 0 : stats.calls));
}

}  // namespace
}  // namespace wick::test
