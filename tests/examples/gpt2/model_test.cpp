#include <c10/core/InferenceMode.h>
#include <gpt2/model.h>
#include <wick/wick.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <set>

#include "folder.h"
#include "tensors.h"

namespace gpt2::test {
namespace {

using common::Cache;
using common::Decoder;
using common::Tokens;
using minilm::test::difference;
using minilm::test::Folder;

constexpr Config kNarrow{.vocab_size = 101, .n_positions = 150, .n_embd = 48, .n_layer = 12, .n_head = 3};

GPT2 random_model() {
  at::manual_seed(0);
  GPT2 model(kNarrow);
  for (const auto& parameter : model->named_parameters()) {
    const bool is_gain = parameter->dim() == 1 && parameter.key().ends_with("weight");
    // Positions outweigh words, or each token would choose itself.
    parameter->data().normal_(is_gain ? 1 : 0, parameter.key().starts_with("wpe") ? 0.5 : 0.1);
  }
  return model;
}

torch::Tensor logits_after(GPT2& model, const Tokens& tokens) {
  const c10::InferenceMode inference;
  Cache cache;
  return model(at::tensor(tokens), cache);
}

void save(const GPT2& model, const std::string& prefix, const Folder& folder) {
  minilm::test::save_parameters(*model, folder, prefix);
  folder.write("config.json", R"({"vocab_size": 101, "n_positions": 150, "n_embd": 48, "n_layer": 12, "n_head": 3,
                                  "layer_norm_epsilon": 1e-5, "eos_token_id": 100})");
}

}  // namespace

TEST_CASE("the cache gives the logits of reading the whole text") {
  GPT2 model = random_model();
  const c10::InferenceMode inference;
  Cache cache;
  model(at::tensor(Tokens{5, 9}), cache);
  model(at::tensor(Tokens{2, 7, 4}), cache);
  const torch::Tensor logits = model(at::tensor(Tokens{8}), cache);
  CHECK(difference(logits, logits_after(model, {5, 9, 2, 7, 4, 8})) < 1e-4);
  CHECK(difference(logits, logits_after(model, {9, 5, 2, 7, 4, 8})) > 1e-2);
  CHECK_THROWS_WITH(logits_after(model, Tokens(151)), Catch::Matchers::ContainsSubstring("has 150 positions"));
}

TEST_CASE("a saved model loads under either published naming") {
  GPT2 saved = random_model();
  const Folder folder;
  save(saved, GENERATE("", "transformer."), folder);
  GPT2 loaded = load_model(folder.path(), read_config(folder.path()));
  CHECK(difference(logits_after(loaded, {2, 7}), logits_after(saved, {2, 7})) < 1e-5);
  CHECK(loaded->named_parameters().contains("h.11.attn.c_attn.weight"));
}

TEST_CASE("a config that does not fit is named") {
  const auto [key, value, file, cause] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"vocab_size", "2000000000", "model.safetensors", "wte.weight has shape [101,48]"},
      {"n_layer", "2000000000", "model.safetensors", "h.12.mlp.c_fc.weight is missing"},
      {"n_layer", "1", "model.safetensors", "has more layers"},
      {"n_head", "5", "config.json", "a divisor of n_embd"},
      {"activation_function", R"("relu")", "config.json", "must be \"gelu_new\""},
  }));
  const Folder folder;
  save(random_model(), "", folder);
  folder.set("config.json", key, value);
  CHECK_THROWS_WITH(load_model(folder.path(), read_config(folder.path())), folder.blames(file, cause));
}

TEST_CASE("decoding gives eager's tokens, in one graph for each step, and compiles nothing after its sixth step",
          "[wick]") {
  const Tokens prompt = GENERATE(Tokens{3}, Tokens{3, 1}, Tokens{3, 1, 4, 1, 5, 9, 2});
  const bool is_frozen = GENERATE(false, true);
  CAPTURE(prompt, is_frozen);
  const GPT2 model = random_model();
  const c10::InferenceMode inference;
  const auto fast = wick::compile(model, {.fullgraph = true, .freeze_weights = is_frozen});
  Decoder compiled(fast, prompt);
  Decoder eager(model, prompt);
  std::set<int64_t> seen;
  int64_t compiles = 0;
  for (int64_t step = 1; std::ssize(prompt) + step - 1 <= kNarrow.n_positions; ++step) {
    const int64_t token = compiled.step();
    REQUIRE(token == eager.step());
    seen.insert(token);
    if (step == 6) compiles = fast.stats().compiles;
  }
  INFO(fast.explain());
  CHECK(seen.size() > 10);  // A model that repeats one token would hide a fault.
  CHECK(fast.stats().compiles == compiles);
  CHECK(fast.stats().graph_runs == fast.stats().calls);
  if (fast.stats().kernel_launches > 0) CHECK(fast.stats().reference_runs == 0);
}

}  // namespace gpt2::test
