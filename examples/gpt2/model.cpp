#include "model.h"

#include <string>

#include "common/file.h"
#include "common/module.h"
#include "common/safetensors.h"

namespace gpt2 {

namespace nn = torch::nn;
using common::add_group;
using torch::Tensor;

namespace {

/// A linear layer that keeps its weight as [in, out], as the published files do.
class Projection : public nn::Module {
 public:
  Projection(int64_t in, int64_t out)
      : weight_(register_parameter("weight", torch::empty({in, out}))),
        bias_(register_parameter("bias", torch::empty({out}))) {}

  Tensor forward(const Tensor& x) { return torch::addmm(bias_, x, weight_); }

 private:
  Tensor weight_;
  Tensor bias_;
};

class Attention : public nn::Module {
 public:
  explicit Attention(const Config& config)
      : heads_(config.n_head),
        split_(register_module("c_attn", std::make_shared<Projection>(config.n_embd, 3 * config.n_embd))),
        merge_(register_module("c_proj", std::make_shared<Projection>(config.n_embd, config.n_embd))) {}

  /// `memory` is this layer's cache. It ends with room for the tokens of `x`.
  Tensor forward(const Tensor& x, const Tensor& memory) {
    const int64_t count = x.size(0);
    const int64_t past = memory.size(2) - count;
    const Tensor parts = split_->forward(x).view({count, 3, heads_, -1}).permute({1, 2, 0, 3});
    memory.narrow(2, past, count).copy_(parts.narrow(0, 1, 2));
    std::optional<Tensor> visible;  // A lone token sees them all.
    if (count > 1) visible = torch::ones({count, past + count}, torch::kBool).tril(past);
    const Tensor mixed = torch::scaled_dot_product_attention(parts.narrow(0, 0, 1), memory.narrow(0, 0, 1),
                                                             memory.narrow(0, 1, 1), visible);
    return merge_->forward(mixed.transpose(1, 2).reshape(x.sizes()));
  }

 private:
  int64_t heads_;
  std::shared_ptr<Projection> split_;
  std::shared_ptr<Projection> merge_;
};

class FeedForward : public nn::Module {
 public:
  explicit FeedForward(const Config& config)
      : expand_(register_module("c_fc", std::make_shared<Projection>(config.n_embd, 4 * config.n_embd))),
        contract_(register_module("c_proj", std::make_shared<Projection>(4 * config.n_embd, config.n_embd))) {}

  Tensor forward(const Tensor& x) { return contract_->forward(torch::gelu(expand_->forward(x), "tanh")); }

 private:
  std::shared_ptr<Projection> expand_;
  std::shared_ptr<Projection> contract_;
};

/// Compares the largest tensors with the config before the model exists, so a wrong size cannot exhaust memory.
void check_sizes(const common::Safetensors& file, const std::string& prefix, const Config& config) {
  file.expect(prefix + "wte.weight", {config.vocab_size, config.n_embd});
  file.expect(prefix + "wpe.weight", {config.n_positions, config.n_embd});
  for (int64_t i = 0; i < config.n_layer; ++i) {
    file.expect(prefix + "h." + std::to_string(i) + ".mlp.c_fc.weight", {config.n_embd, 4 * config.n_embd});
  }
}

}  // namespace

class LayerNorm : public nn::Module {
 public:
  explicit LayerNorm(const Config& config)
      : epsilon_(config.layer_norm_epsilon),
        weight_(register_parameter("weight", torch::empty({config.n_embd}))),
        bias_(register_parameter("bias", torch::empty({config.n_embd}))) {}

  Tensor forward(const Tensor& x) { return torch::layer_norm(x, weight_.sizes(), weight_, bias_, epsilon_); }

 private:
  double epsilon_;
  Tensor weight_;
  Tensor bias_;
};

class Block : public nn::Module {
 public:
  explicit Block(const Config& config)
      : attention_norm_(register_module("ln_1", std::make_shared<LayerNorm>(config))),
        attention_(register_module("attn", std::make_shared<Attention>(config))),
        feed_forward_norm_(register_module("ln_2", std::make_shared<LayerNorm>(config))),
        feed_forward_(register_module("mlp", std::make_shared<FeedForward>(config))) {}

  Tensor forward(const Tensor& x, const Tensor& memory) {
    const Tensor attended = x + attention_->forward(attention_norm_->forward(x), memory);
    return attended + feed_forward_->forward(feed_forward_norm_->forward(attended));
  }

 private:
  std::shared_ptr<LayerNorm> attention_norm_;
  std::shared_ptr<Attention> attention_;
  std::shared_ptr<LayerNorm> feed_forward_norm_;
  std::shared_ptr<FeedForward> feed_forward_;
};

GPT2Impl::GPT2Impl(const Config& config)
    : cache_sizes_{2, config.n_head, config.n_positions, config.n_embd / config.n_head},
      words_(add_group(*this, "wte")->register_parameter("weight", torch::empty({config.vocab_size, config.n_embd}))),
      positions_(
          add_group(*this, "wpe")->register_parameter("weight", torch::empty({config.n_positions, config.n_embd}))),
      norm_(register_module("ln_f", std::make_shared<LayerNorm>(config))) {
  const auto group = add_group(*this, "h");
  for (int64_t i = 0; i < config.n_layer; ++i) {
    blocks_.push_back(group->register_module(std::to_string(i), std::make_shared<Block>(config)));
  }
}

Tensor GPT2Impl::forward(const Tensor& ids, common::Cache& cache) {
  const int64_t count = ids.size(0);
  const int64_t length = cache.length + count;
  TORCH_CHECK(count > 0 && length <= positions_.size(0), "cannot add ", count, " tokens to ", cache.length,
              ": the model has ", positions_.size(0), " positions");
  while (cache.layers.size() < blocks_.size()) cache.layers.push_back(torch::empty(cache_sizes_));
  Tensor x = torch::embedding(words_, ids) + positions_.narrow(0, cache.length, count);
  for (size_t i = 0; i < blocks_.size(); ++i) x = blocks_[i]->forward(x, cache.layers.at(i).narrow(2, 0, length));
  cache.length = length;
  return torch::linear(norm_->forward(x.narrow(0, count - 1, 1)), words_).squeeze(0);
}

GPT2 load_model(const std::filesystem::path& folder, const Config& config) {
  const std::filesystem::path path = folder / "model.safetensors";
  common::Safetensors file(path);
  const std::string prefix = file.contains("wte.weight") ? "" : "transformer.";  // Both are published.
  check_sizes(file, prefix, config);
  if (const std::string layers = std::to_string(config.n_layer);
      file.contains(prefix + "h." + layers + ".mlp.c_fc.weight")) {
    throw common::FileError(path, "has more layers than the " + layers + " of config.json");
  }
  GPT2 model(config);
  common::load_parameters(*model, file, prefix);
  model->eval();
  return model;
}

}  // namespace gpt2
