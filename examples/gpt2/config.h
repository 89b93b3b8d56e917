#pragma once

#include <cstdint>
#include <filesystem>

namespace gpt2 {

/// The model's sizes, under their published names. The defaults are those of distilgpt2.
struct Config {
  int64_t vocab_size = 50257;
  int64_t n_positions = 1024;
  int64_t n_embd = 768;
  int64_t n_layer = 6;
  int64_t n_head = 12;
  double layer_norm_epsilon = 1e-5;
  int64_t eos_token_id = 50256;
};

/// Reads the folder's config.json, and refuses a model that this example would compute wrongly.
Config read_config(const std::filesystem::path& folder);

}  // namespace gpt2
