#include "model.h"

#include <string>

#include "common/file.h"
#include "common/module.h"
#include "common/safetensors.h"

namespace llama {

using common::add_group;
using torch::Tensor;

namespace {

Tensor add_weight(torch::nn::Module& parent, const std::string& name, at::IntArrayRef sizes) {
  return add_group(parent, name)->register_parameter("weight", torch::empty(sizes));
}

/// Rotary positions, for the tokens of one call. Feature i of a head turns with feature i + half.
struct Rotation {
  Tensor operator()(const Tensor& x) const { return x * cosines + x.roll(x.size(-1) / 2, -1) * sines; }

  Tensor cosines;
  Tensor sines;  ///< Negated for the first half.
};

/// Compares the largest tensors with the config before the model exists, so a wrong size cannot exhaust memory.
void check_sizes(const common::Safetensors& file, const Config& config) {
  file.expect("model.embed_tokens.weight", {config.vocab_size, config.hidden_size});
  for (int64_t i = 0; i < config.num_hidden_layers; ++i) {
    const std::string layer = "model.layers." + std::to_string(i);
    file.expect(layer + ".self_attn.q_proj.weight", {config.hidden_size, config.hidden_size});
    file.expect(layer + ".mlp.up_proj.weight", {config.intermediate_size, config.hidden_size});
  }
}

}  // namespace

class Layer : public torch::nn::Module {
 public:
  explicit Layer(const Config& config)
      : head_size_(config.head_size()),
        epsilon_(config.rms_norm_eps),
        attention_norm_(add_weight(*this, "input_layernorm", config.hidden_size)),
        feed_forward_norm_(add_weight(*this, "post_attention_layernorm", config.hidden_size)) {
    const int64_t width = config.hidden_size;
    const auto attention = add_group(*this, "self_attn");
    query_ = add_weight(*attention, "q_proj", {width, width});
    key_ = add_weight(*attention, "k_proj", {config.num_key_value_heads * head_size_, width});
    value_ = add_weight(*attention, "v_proj", key_.sizes());
    merge_ = add_weight(*attention, "o_proj", {width, width});
    const auto feed_forward = add_group(*this, "mlp");
    gate_ = add_weight(*feed_forward, "gate_proj", {config.intermediate_size, width});
    up_ = add_weight(*feed_forward, "up_proj", gate_.sizes());
    down_ = add_weight(*feed_forward, "down_proj", {width, config.intermediate_size});
  }

  /// `memory` is this layer's cache. It ends with room for the tokens of `x`.
  Tensor forward(const Tensor& x, const Rotation& rotate, const Tensor& memory) {
    const Tensor attended = x + attend(torch::rms_norm(x, x.size(1), attention_norm_, epsilon_), rotate, memory);
    const Tensor normed = torch::rms_norm(attended, x.size(1), feed_forward_norm_, epsilon_);
    const Tensor gate = torch::silu(torch::linear(normed, gate_));
    return attended + torch::linear(gate * torch::linear(normed, up_), down_);
  }

 private:
  [[nodiscard]] Tensor attend(const Tensor& x, const Rotation& rotate, const Tensor& memory) const {
    const int64_t count = x.size(0);
    const int64_t past = memory.size(2) - count;
    const auto heads = [&](const Tensor& weight) {
      return torch::linear(x, weight).view({1, count, -1, head_size_}).transpose(1, 2);
    };
    const Tensor query = heads(query_);
    const Tensor key = heads(key_);
    const Tensor value = heads(value_);
    const Tensor keys = memory.narrow(0, 0, 1);
    const Tensor values = memory.narrow(0, 1, 1);
    keys.narrow(2, past, count).copy_(rotate(key));
    values.narrow(2, past, count).copy_(value);
    std::optional<Tensor> visible;  // A lone token sees them all.
    if (count > 1 && past > 0) visible = torch::ones({count, past + count}, torch::kBool).tril(past);
    const Tensor mixed = torch::scaled_dot_product_attention(rotate(query), keys, values, visible, /*dropout_p=*/0,
                                                             /*is_causal=*/past == 0, {}, /*enable_gqa=*/true);
    return torch::linear(mixed.transpose(1, 2).reshape(x.sizes()), merge_);
  }

  int64_t head_size_;
  double epsilon_;
  Tensor attention_norm_, feed_forward_norm_;
  Tensor query_, key_, value_, merge_;
  Tensor gate_, up_, down_;
};

LlamaImpl::LlamaImpl(const Config& config, int64_t positions)
    : config_(config),
      words_(add_weight(*this, "embed_tokens", {config.vocab_size, config.hidden_size})),
      norm_(add_weight(*this, "norm", config.hidden_size)) {
  const Tensor exponents = torch::arange(0, config.head_size(), 2, torch::kFloat64) / config.head_size();
  const Tensor angles = torch::arange(positions, torch::kFloat64).outer(torch::pow(config.rope_theta, -exponents));
  cosines_ = register_buffer("cosines", torch::cat({angles.cos(), angles.cos()}, 1).to(torch::kFloat32));
  sines_ = register_buffer("sines", torch::cat({-angles.sin(), angles.sin()}, 1).to(torch::kFloat32));
  const auto group = add_group(*this, "layers");
  for (int64_t i = 0; i < config.num_hidden_layers; ++i)
    layers_.push_back(group->register_module(std::to_string(i), std::make_shared<Layer>(config)));
}

Tensor LlamaImpl::forward(const Tensor& ids, common::Cache& cache) {
  return logits_of(run_layers(ids, cache).narrow(0, ids.size(0) - 1, 1)).squeeze(0);
}

Tensor LlamaImpl::predict_each(const Tensor& ids, common::Cache& cache) { return logits_of(run_layers(ids, cache)); }

Tensor LlamaImpl::run_layers(const Tensor& ids, common::Cache& cache) {
  const int64_t count = ids.size(0);
  const int64_t length = cache.length + count;
  const int64_t positions = cosines_.size(0);
  TORCH_CHECK(count > 0 && length <= positions, "cannot add ", count, " tokens to ", cache.length, ": the model has ",
              positions, " positions");
  while (cache.layers.size() < layers_.size())
    cache.layers.push_back(
        torch::empty({2, config_.num_key_value_heads, positions, config_.head_size()}, words_.scalar_type()));
  const Rotation rotation{cosines_.narrow(0, cache.length, count), sines_.narrow(0, cache.length, count)};
  Tensor x = torch::embedding(words_, ids);
  for (size_t i = 0; i < layers_.size(); ++i)
    x = layers_[i]->forward(x, rotation, cache.layers[i].narrow(2, 0, length));
  cache.length = length;
  return x;
}

Tensor LlamaImpl::logits_of(const Tensor& x) const {
  return torch::linear(torch::rms_norm(x, x.size(1), norm_, config_.rms_norm_eps), words_);
}

Llama load_model(const std::filesystem::path& folder, const Config& config, int64_t positions) {
  const std::filesystem::path path = folder / "model.safetensors";
  common::Safetensors file(path);
  check_sizes(file, config);
  if (const std::string layers = std::to_string(config.num_hidden_layers);
      file.contains("model.layers." + layers + ".mlp.up_proj.weight")) {
    throw common::FileError(path, "has more layers than the " + layers + " of config.json");
  }
  if (file.contains("lm_head.weight"))
    throw common::FileError(path, "has an output layer of its own, but only tied embeddings are supported");
  Llama model(config, positions);
  common::load_parameters(*model, file, "model.");
  model->eval();
  return model;
}

}  // namespace llama
