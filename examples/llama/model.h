#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <filesystem>
#include <memory>
#include <vector>

#include "common/decoder.h"
#include "config.h"

namespace llama {

class Layer;

/// A Llama-style decoder as ordinary LibTorch code, in any real dtype. Parameters have their published names.
class LlamaImpl : public torch::nn::Module {
 public:
  /// Makes a model whose weights are still to be filled in, for texts of up to so many tokens.
  LlamaImpl(const Config& config, int64_t positions);

  /// Adds a vector of int64 `ids` to the text in `cache`, and returns the logits of the token that comes next.
  torch::Tensor forward(const torch::Tensor& ids, common::Cache& cache);
  /// The same, with a row of logits for what follows each of them.
  torch::Tensor predict_each(const torch::Tensor& ids, common::Cache& cache);

 private:
  torch::Tensor run_layers(const torch::Tensor& ids, common::Cache& cache);
  [[nodiscard]] torch::Tensor logits_of(const torch::Tensor& x) const;

  Config config_;
  torch::Tensor words_;
  torch::Tensor norm_;
  torch::Tensor cosines_;
  torch::Tensor sines_;
  std::vector<std::shared_ptr<Layer>> layers_;
};

TORCH_MODULE(Llama);

/// Makes an f32 model with the weights of the folder's model.safetensors.
Llama load_model(const std::filesystem::path& folder, const Config& config, int64_t positions);

}  // namespace llama
