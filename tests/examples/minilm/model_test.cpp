#include <c10/core/InferenceMode.h>
#include <minilm/model.h>
#include <minilm/similarity.h>
#include <wick/wick.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#include <sstream>

#include "folder.h"
#include "tensors.h"

namespace minilm::test {
namespace {

constexpr Config kNarrow{
    .vocab_size = 100, .hidden_size = 32, .num_hidden_layers = 2, .num_attention_heads = 4, .intermediate_size = 64};

/// Perturbs every parameter, since a fresh LayerNorm's ones and zeros would hide a fault.
MiniLM random_model(const Config& config) {
  at::manual_seed(0);
  MiniLM model(config);
  for (const torch::Tensor& weight : model->parameters()) weight.data().add_(at::randn_like(weight), 0.05);
  return model;
}

/// The first sentence has `length` tokens, and the others at most that.
Batch random_batch(int64_t size, int64_t length, const Config& config) {
  const torch::Tensor lengths = at::randint(2, length + 1, {size, 1}, torch::kInt64);
  lengths[0] = length;
  const torch::Tensor mask = (at::arange(length) < lengths).to(torch::kInt64);
  return {.ids = at::randint(config.vocab_size, {size, length}, torch::kInt64) * mask, .mask = mask};
}

torch::Tensor embed(MiniLM& model, const std::vector<Tokens>& sentences) {
  const Batch batch = make_batch(sentences);
  return model(batch.ids, batch.mask);
}

}  // namespace

TEST_CASE("embeddings are unit vectors that padding does not change") {
  MiniLM model = random_model(kNarrow);
  const torch::Tensor both = embed(model, {{2, 7, 3}, {2, 9, 8, 7, 6, 3}});
  CHECK(difference(both.square().sum(1), at::ones({2})) < 1e-5);
  CHECK(difference(both[0], embed(model, {{2, 7, 3}})[0]) < 1e-5);
  CHECK(difference(both[0], both[1]) > 1e-2);
}

TEST_CASE("parameters have the published names") {
  const auto parameters = MiniLM(kNarrow)->named_parameters();
  CHECK(parameters.size() == 5 + (2 * 16));
  CHECK(parameters.contains("embeddings.LayerNorm.bias"));
  for (const char* name : {"attention.self.key", "attention.output.LayerNorm", "intermediate.dense", "output.dense"}) {
    CHECK(parameters.contains(std::string("encoder.layer.1.") + name + ".weight"));
  }
}

TEST_CASE("a saved model loads with the same results") {
  MiniLM saved = random_model(kNarrow);
  const Folder folder;
  folder.write_config(kNarrow);
  save_parameters(*saved, folder);
  MiniLM loaded = load_model(folder.path(), read_config(folder.path()));
  CHECK(difference(embed(loaded, {{2, 7, 3}}), embed(saved, {{2, 7, 3}})) < 1e-6);
}

TEST_CASE("weights that do not fit the config are named") {
  const auto [key, value, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"vocab_size", "2000000000", "word_embeddings.weight has shape [100,32]"},
      {"intermediate_size", "2000000000", "layer.0.output.dense.weight has shape [32,64]"},
      {"num_hidden_layers", "2000000000", "layer.2.attention.output.dense.weight is missing"},
      {"num_hidden_layers", "1", "has more layers"},
  }));
  const Folder folder;
  folder.write_config(kNarrow);
  save_parameters(*MiniLM(kNarrow), folder);
  folder.set("config.json", key, value);
  CHECK_THROWS_WITH(load_model(folder.path(), read_config(folder.path())), folder.blames("model.safetensors", cause));
}

TEST_CASE("the closest pairs are found across tiles") {
  at::manual_seed(0);
  torch::Tensor vectors = at::randn({2100, 8});
  vectors = vectors / vectors.square().sum(1, true).sqrt();
  const torch::Tensor table = vectors.mm(vectors.t()).triu(1);
  const torch::Tensor best = std::get<0>(table.flatten().topk(10));
  int64_t rank = 0;
  for (const Pair& pair : closest_pairs(vectors, 10)) {
    CHECK(difference(table[pair.first][pair.second], best[rank++]) < 1e-6);
  }
  CHECK(rank == 10);
}

TEST_CASE("a few sentences get a table of similarities") {
  std::ostringstream out;
  print_similarities(out, {"a\nb", "c"}, at::eye(2));
  CHECK(out.str() == "Cosine similarity\n        1      2\n 1  1.000  0.000  a b\n 2  0.000  1.000  c\n");
}

TEST_CASE("MiniLM runs as one graph a call", "[wick]") {
  const int64_t length = GENERATE(16, 128);
  const int64_t size = GENERATE(1, 3);
  CAPTURE(length, size);
  const Config config{.vocab_size = 1000, .num_hidden_layers = 2};
  MiniLM model = random_model(config);
  const c10::InferenceMode inference;
  const auto fast = wick::compile(model);
  for (int call = 0; call < 3; ++call) {
    const Batch batch = random_batch(size, length, config);
    CHECK(difference(fast(batch.ids, batch.mask), model(batch.ids, batch.mask)) <= 1e-4);
  }
  INFO(fast.explain());
  CHECK(fast.stats().graph_runs == 3);
  CHECK(fast.stats().graph_breaks == 0);
  CHECK(fast.stats().fallback_ops == 0);
}

TEST_CASE("MiniLM serves requests of any size with few compiles", "[wick]") {
  const auto [dynamic, max_compiles] =
      GENERATE(table<wick::Dynamic, int64_t>({{wick::Dynamic::Auto, 6}, {wick::Dynamic::Always, 2}}));
  MiniLM model = random_model(kNarrow);
  const c10::InferenceMode inference;
  const auto fast = wick::compile(model, {.dynamic = dynamic});
  for (int request = 0; request < 500; ++request) {
    const auto size = at::randint(1, 9, {}).item<int64_t>();
    const auto length = at::randint(2, 129, {}).item<int64_t>();
    CAPTURE(dynamic, request, size, length);
    const Batch batch = random_batch(size, length, kNarrow);
    REQUIRE(difference(fast(batch.ids, batch.mask), model(batch.ids, batch.mask)) <= 1e-4);
  }
  INFO(fast.explain());
  CHECK(fast.stats().graph_runs == 500);
  CHECK(fast.stats().compiles <= max_compiles);
  // Few compiles must not mean that the other sizes were left to LibTorch. With no JIT, they all are.
  if (fast.stats().kernel_launches > 0) CHECK(fast.stats().reference_runs == 0);
}

}  // namespace minilm::test
