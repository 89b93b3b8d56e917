#pragma once

#include <cstdint>
#include <filesystem>

namespace minilm {

/// The model's sizes, under their published names. The defaults are those of all-MiniLM-L6-v2.
struct Config {
  int64_t vocab_size = 30522;
  int64_t hidden_size = 384;
  int64_t num_hidden_layers = 6;
  int64_t num_attention_heads = 12;
  int64_t intermediate_size = 1536;
  int64_t max_position_embeddings = 512;
  int64_t type_vocab_size = 2;
  double layer_norm_eps = 1e-12;
  int64_t max_seq_length = 256;  ///< Longer texts are cut to this many tokens.
};

/// Reads the folder's JSON files, and refuses a model that this example would compute wrongly.
Config read_config(const std::filesystem::path& folder);

}  // namespace minilm
