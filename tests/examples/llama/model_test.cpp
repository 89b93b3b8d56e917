#include <c10/core/InferenceMode.h>
#include <llama/model.h>
#include <llama/sampler.h>
#include <wick/wick.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <map>

#include "folder.h"
#include "tensors.h"

namespace llama::test {
namespace {

using common::Cache;
using common::Tokens;
using minilm::test::difference;
using minilm::test::Folder;

constexpr Config kSmall{.vocab_size = 601,
                        .hidden_size = 128,
                        .intermediate_size = 192,
                        .num_hidden_layers = 3,
                        .num_attention_heads = 4,
                        .num_key_value_heads = 2};
constexpr int64_t kPositions = 40;

Llama random_model() {
  at::manual_seed(0);
  Llama model(kSmall, kPositions);
  for (const torch::Tensor& weight : model->parameters()) weight.data().normal_(weight.dim() == 1 ? 1 : 0, 0.1);
  return model;
}

torch::Tensor logits_of(Llama& model, const Tokens& text) {
  const c10::InferenceMode inference;
  Cache cache;
  return model->predict_each(at::tensor(text), cache);
}

void save(const Llama& model, const Folder& folder) {
  minilm::test::save_parameters(*model, folder, "model.");
  folder.write("config.json", R"({"vocab_size": 601, "max_position_embeddings": 40, "hidden_size": 128,
      "intermediate_size": 192, "num_hidden_layers": 3, "num_attention_heads": 4, "num_key_value_heads": 2,
      "rms_norm_eps": 1e-5, "rope_theta": 100000, "eos_token_id": 2, "rope_scaling": null})");
}

}  // namespace

TEST_CASE("the cache gives the logits of reading the whole text, in which order counts") {
  Llama model = random_model();
  const torch::Tensor whole = logits_of(model, {5, 9, 2, 7, 4, 8});
  const c10::InferenceMode inference;
  Cache cache;
  CHECK(difference(model(at::tensor(Tokens{5, 9}), cache), whole[1]) < 1e-4);
  CHECK(difference(model(at::tensor(Tokens{2, 7, 4}), cache), whole[4]) < 1e-4);
  CHECK(difference(model(at::tensor(Tokens{8}), cache), whole[5]) < 1e-4);
  CHECK(difference(logits_of(model, {9, 5, 2, 7, 4, 8})[5], whole[5]) > 1e-2);
  CHECK_THROWS_WITH(logits_of(model, Tokens(kPositions + 1)), Catch::Matchers::ContainsSubstring("has 40 positions"));
}

TEST_CASE("a saved model loads") {
  Llama saved = random_model();
  const Folder folder;
  save(saved, folder);
  Llama loaded = load_model(folder.path(), read_config(folder.path()), kPositions);
  CHECK(difference(logits_of(loaded, {2, 7}), logits_of(saved, {2, 7})) < 1e-5);
  CHECK(loaded->named_parameters().contains("layers.2.self_attn.k_proj.weight"));
}

TEST_CASE("a config that does not fit is named") {
  const auto [key, value, file, cause] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"intermediate_size", "2000000000", "model.safetensors", "up_proj.weight has shape [192,128]"},
      {"num_hidden_layers", "1", "model.safetensors", "has more layers"},
      {"num_key_value_heads", "3", "config.json", "a divisor of num_attention_heads"},
      {"rope_scaling", R"({"factor": 2})", "config.json", "must be null"},
  }));
  const Folder folder;
  save(random_model(), folder);
  folder.set("config.json", key, value);
  CHECK_THROWS_WITH(load_model(folder.path(), read_config(folder.path()), kPositions), folder.blames(file, cause));
}

TEST_CASE("each token is one graph at any precision and dtype, and is near eager's") {
  using enum wick::Precision;
  const auto [precision, dtype, least_cosine] =
      GENERATE(table<wick::Precision, at::ScalarType, double>({{Exact, at::kFloat, 0.999999},
                                                               {Exact, at::kBFloat16, 0.998},
                                                               {Exact, at::kHalf, 0.9999},
                                                               {BFloat16, at::kFloat, 0.999},
                                                               {Int8, at::kFloat, 0.995},
                                                               {Int4, at::kFloat, 0.8}}));
  CAPTURE(precision, dtype);
  Llama model = random_model();
  const Tokens text{3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
  const torch::Tensor expected = logits_of(model, text);
  model->to(dtype);
  const c10::InferenceMode inference;
  const auto fast = wick::compile(model, {.fullgraph = true, .freeze_weights = true, .precision = precision});
  common::Decoder decoder(fast, Tokens(text.begin(), text.begin() + 3));
  for (size_t next = 3; next < text.size(); decoder.append(text[next++])) {
    const torch::Tensor logits = decoder.predict().to(at::kFloat);
    CHECK(at::cosine_similarity(logits, expected[next - 1], 0).item<double>() > least_cosine);
  }
  INFO(fast.explain());
  CHECK(fast.stats().graph_runs == fast.stats().calls);
  CHECK(fast.stats().compiles == 3);
  if (fast.stats().kernel_launches > 0) CHECK(fast.stats().reference_runs == 0);
}

TEST_CASE("tokens are drawn among the likeliest, by their chances") {
  const torch::Tensor logits = at::tensor({0.1F, 0.6F, 0.05F, 0.2F}).log();
  CHECK(Sampler(0, 40, 0)(logits) == 1);
  Sampler sample(1, 2, 0);
  std::map<int64_t, int> counts;
  for (int draw = 0; draw < 2000; ++draw) ++counts[sample(logits)];
  CHECK(counts.size() == 2);
  CHECK(std::abs(counts[3] - 500) < 80);
  CHECK_THROWS_WITH(sample(logits * NAN), "the model's logits are not finite");
}

}  // namespace llama::test
