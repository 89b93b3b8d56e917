#pragma once

#include <cstdint>
#include <filesystem>

namespace llama {

/// The model's sizes, under their published names. The defaults are those of SmolLM2-135M.
struct Config {
  [[nodiscard]] int64_t head_size() const { return hidden_size / num_attention_heads; }

  int64_t vocab_size = 49152;
  int64_t max_position_embeddings = 8192;
  int64_t hidden_size = 576;
  int64_t intermediate_size = 1536;
  int64_t num_hidden_layers = 30;
  int64_t num_attention_heads = 9;
  int64_t num_key_value_heads = 3;
  double rms_norm_eps = 1e-5;
  double rope_theta = 100'000;
  int64_t eos_token_id = 2;
};

/// Reads the folder's config.json, and refuses a model that this example would compute wrongly.
Config read_config(const std::filesystem::path& folder);

}  // namespace llama
