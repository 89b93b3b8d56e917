// Modules whose parameters have the names of a published file.
#pragma once

#include <torch/nn/module.h>

#include <memory>
#include <string>

#include "safetensors.h"

namespace common {

/// An empty module, which only adds a level to its children's names.
inline std::shared_ptr<torch::nn::Module> add_group(torch::nn::Module& parent, const std::string& name) {
  return parent.register_module(name, std::make_shared<torch::nn::Module>(name));
}

/// Fills each parameter from the file's tensor of that name, after `prefix`.
inline void load_parameters(torch::nn::Module& module, Safetensors& file, const std::string& prefix = "") {
  for (const auto& parameter : module.named_parameters()) {
    const torch::Tensor& weight = parameter.value();
    file.read(prefix + parameter.key(), weight.sizes().vec(),
              {weight.data_ptr<float>(), static_cast<size_t>(weight.numel())});
  }
}

}  // namespace common
