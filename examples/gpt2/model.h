#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <filesystem>
#include <memory>
#include <vector>

#include "common/decoder.h"
#include "config.h"

namespace gpt2 {

class Block;
class LayerNorm;

/// GPT-2 as ordinary LibTorch code. Parameters have their published names.
class GPT2Impl : public torch::nn::Module {
 public:
  /// Makes a model whose weights are still to be filled in.
  explicit GPT2Impl(const Config& config);

  /// Adds a vector of int64 `ids` to the text in `cache`, and returns the logits of the token that comes next.
  torch::Tensor forward(const torch::Tensor& ids, common::Cache& cache);

 private:
  std::vector<int64_t> cache_sizes_;
  torch::Tensor words_;
  torch::Tensor positions_;
  std::vector<std::shared_ptr<Block>> blocks_;
  std::shared_ptr<LayerNorm> norm_;
};

TORCH_MODULE(GPT2);

/// Makes a model with the weights of the folder's model.safetensors.
GPT2 load_model(const std::filesystem::path& folder, const Config& config);

}  // namespace gpt2
