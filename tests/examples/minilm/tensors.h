// What the tests of both example models do with tensors.
#pragma once

#include <torch/nn/module.h>

#include <string>
#include <vector>

#include "folder.h"

namespace minilm::test {

inline float difference(const torch::Tensor& a, const torch::Tensor& b) {
  TORCH_CHECK(a.sizes() == b.sizes(), "the sizes differ: ", a.sizes(), " and ", b.sizes());
  return (a - b).abs().max().item<float>();
}

inline void save_parameters(const torch::nn::Module& module, const Folder& folder, const std::string& prefix = "") {
  std::vector<NamedTensor> tensors;
  for (const auto& parameter : module.named_parameters()) {
    const auto* values = parameter->const_data_ptr<float>();
    tensors.push_back({prefix + parameter.key(), parameter->sizes().vec(), {values, values + parameter->numel()}});
  }
  folder.write("model.safetensors", safetensors_bytes(tensors));
}

}  // namespace minilm::test
