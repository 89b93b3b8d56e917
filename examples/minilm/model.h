#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "config.h"
#include "tokenizer.h"

namespace minilm {

class Embeddings;
class Layer;

/// A BERT encoder with mean pooling, as ordinary LibTorch code. Parameters have their published names.
class MiniLMImpl : public torch::nn::Module {
 public:
  /// Makes a model with random weights.
  explicit MiniLMImpl(const Config& config);

  /// Maps int64 `ids` and `mask` of [batch, length] to unit vectors of [batch, hidden_size]. Padding has mask 0.
  torch::Tensor forward(const torch::Tensor& ids, const torch::Tensor& mask);

 private:
  std::shared_ptr<Embeddings> embeddings_;
  std::vector<std::shared_ptr<Layer>> layers_;
};

TORCH_MODULE(MiniLM);

/// Makes a model with the weights of the folder's model.safetensors.
MiniLM load_model(const std::filesystem::path& folder, const Config& config);

struct Batch {
  torch::Tensor ids;
  torch::Tensor mask;
};

/// Pads sentences to the longest of them.
Batch make_batch(std::span<const Tokens> sentences);

}  // namespace minilm
