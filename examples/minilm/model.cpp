#include "model.h"

#include <torch/nn/functional/normalization.h>
#include <torch/nn/modules/embedding.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/normalization.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "common/file.h"
#include "common/module.h"
#include "common/safetensors.h"

namespace minilm {

namespace nn = torch::nn;
using common::add_group;
using torch::Tensor;

namespace {

nn::LayerNorm make_norm(const Config& config) {
  return nn::LayerNorm(nn::LayerNormOptions({config.hidden_size}).eps(config.layer_norm_eps));
}

class SelfAttention : public nn::Module {
 public:
  explicit SelfAttention(const Config& config)
      : heads_(config.num_attention_heads),
        head_size_(config.hidden_size / config.num_attention_heads),
        query_(register_module("query", nn::Linear(config.hidden_size, config.hidden_size))),
        key_(register_module("key", nn::Linear(config.hidden_size, config.hidden_size))),
        value_(register_module("value", nn::Linear(config.hidden_size, config.hidden_size))) {}

  Tensor forward(const Tensor& x, const Tensor& additive_mask) {
    const Tensor q = split_heads(query_(x));
    const Tensor k = split_heads(key_(x));
    const Tensor v = split_heads(value_(x));
    const Tensor scores = q.matmul(k.transpose(-1, -2)) / std::sqrt(head_size_) + additive_mask;
    return scores.softmax(-1).matmul(v).permute({0, 2, 1, 3}).contiguous().view(x.sizes());
  }

 private:
  [[nodiscard]] Tensor split_heads(const Tensor& x) const {
    return x.view({x.size(0), x.size(1), heads_, head_size_}).permute({0, 2, 1, 3});
  }

  int64_t heads_;
  int64_t head_size_;
  nn::Linear query_;
  nn::Linear key_;
  nn::Linear value_;
};

/// Ends each half of a layer: projects to the hidden size, adds the residual and normalises.
class Output : public nn::Module {
 public:
  Output(const Config& config, int64_t input_size)
      : dense_(register_module("dense", nn::Linear(input_size, config.hidden_size))),
        norm_(register_module("LayerNorm", make_norm(config))) {}

  Tensor forward(const Tensor& x, const Tensor& residual) { return norm_(dense_(x) + residual); }

 private:
  nn::Linear dense_;
  nn::LayerNorm norm_;
};

/// Averages [batch, length, hidden] over the tokens whose `mask` is 1.
Tensor masked_mean(const Tensor& x, const Tensor& mask) {
  const Tensor weights = mask.unsqueeze(-1);
  return (x * weights).sum(1) / weights.sum(1).clamp_min(1e-9);
}

/// Compares the largest tensors with the config before the model exists, so a wrong size cannot exhaust memory.
void check_sizes(const common::Safetensors& file, const Config& config) {
  const int64_t hidden = config.hidden_size;
  file.expect("embeddings.word_embeddings.weight", {config.vocab_size, hidden});
  file.expect("embeddings.position_embeddings.weight", {config.max_position_embeddings, hidden});
  file.expect("embeddings.token_type_embeddings.weight", {config.type_vocab_size, hidden});
  for (int64_t i = 0; i < config.num_hidden_layers; ++i) {
    const std::string layer = "encoder.layer." + std::to_string(i);
    file.expect(layer + ".attention.output.dense.weight", {hidden, hidden});
    file.expect(layer + ".output.dense.weight", {hidden, config.intermediate_size});
  }
}

}  // namespace

class Embeddings : public nn::Module {
 public:
  explicit Embeddings(const Config& config)
      : words_(add_table("word_embeddings", config.vocab_size, config)),
        positions_(add_table("position_embeddings", config.max_position_embeddings, config)),
        token_types_(add_table("token_type_embeddings", config.type_vocab_size, config)),
        norm_(register_module("LayerNorm", make_norm(config))) {}

  /// A lone sentence has token type 0 throughout and positions from 0, so those two lookups are slices.
  Tensor forward(const Tensor& ids) {
    return norm_(words_(ids) + token_types_->weight.select(0, 0) + positions_->weight.narrow(0, 0, ids.size(1)));
  }

 private:
  nn::Embedding add_table(const std::string& name, int64_t rows, const Config& config) {
    return register_module(name, nn::Embedding(rows, config.hidden_size));
  }

  nn::Embedding words_;
  nn::Embedding positions_;
  nn::Embedding token_types_;
  nn::LayerNorm norm_;
};

class Layer : public nn::Module {
 public:
  explicit Layer(const Config& config)
      : attention_(std::make_shared<SelfAttention>(config)),
        attention_output_(std::make_shared<Output>(config, config.hidden_size)),
        intermediate_(config.hidden_size, config.intermediate_size),
        output_(std::make_shared<Output>(config, config.intermediate_size)) {
    const auto attention = add_group(*this, "attention");
    attention->register_module("self", attention_);
    attention->register_module("output", attention_output_);
    add_group(*this, "intermediate")->register_module("dense", intermediate_);
    register_module("output", output_);
  }

  Tensor forward(const Tensor& x, const Tensor& additive_mask) {
    const Tensor attended = attention_output_->forward(attention_->forward(x, additive_mask), x);
    return output_->forward(torch::gelu(intermediate_(attended)), attended);
  }

 private:
  std::shared_ptr<SelfAttention> attention_;
  std::shared_ptr<Output> attention_output_;
  nn::Linear intermediate_;
  std::shared_ptr<Output> output_;
};

MiniLMImpl::MiniLMImpl(const Config& config)
    : embeddings_(register_module("embeddings", std::make_shared<Embeddings>(config))) {
  const auto group = add_group(*add_group(*this, "encoder"), "layer");
  for (int64_t i = 0; i < config.num_hidden_layers; ++i) {
    layers_.push_back(group->register_module(std::to_string(i), std::make_shared<Layer>(config)));
  }
}

Tensor MiniLMImpl::forward(const Tensor& ids, const Tensor& mask) {
  const Tensor keep = mask.to(torch::kFloat32);
  const Tensor additive_mask = (1 - keep.unsqueeze(1).unsqueeze(2)) * std::numeric_limits<float>::lowest();
  Tensor x = embeddings_->forward(ids);
  for (const auto& layer : layers_) x = layer->forward(x, additive_mask);
  return nn::functional::normalize(masked_mean(x, keep));
}

MiniLM load_model(const std::filesystem::path& folder, const Config& config) {
  const std::filesystem::path path = folder / "model.safetensors";
  common::Safetensors file(path);
  check_sizes(file, config);
  if (const std::string layers = std::to_string(config.num_hidden_layers);
      file.contains("encoder.layer." + layers + ".output.dense.weight")) {
    throw common::FileError(path, "has more layers than the " + layers + " of config.json");
  }
  MiniLM model(config);
  common::load_parameters(*model, file);
  model->eval();
  return model;
}

Batch make_batch(std::span<const Tokens> sentences) {
  int64_t length = 0;
  for (const Tokens& tokens : sentences) length = std::max<int64_t>(length, std::ssize(tokens));
  const Tensor ids = torch::zeros({std::ssize(sentences), length}, torch::kInt64);
  const Tensor mask = torch::zeros_like(ids);
  int64_t offset = 0;
  for (const Tokens& tokens : sentences) {
    std::ranges::copy(tokens, ids.data_ptr<int64_t>() + offset);
    std::fill_n(mask.data_ptr<int64_t>() + offset, tokens.size(), 1);
    offset += length;
  }
  return {.ids = ids, .mask = mask};
}

}  // namespace minilm
