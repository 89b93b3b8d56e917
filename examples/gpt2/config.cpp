#include "config.h"

#include <string>

#include "common/settings.h"

namespace gpt2 {

Config read_config(const std::filesystem::path& folder) {
  const common::Settings settings(folder / "config.json");
  settings.expect("model_type", "gpt2");
  settings.expect("activation_function", "gelu_new");
  settings.expect("scale_attn_weights", true);
  settings.expect("scale_attn_by_inverse_layer_idx", false);
  settings.expect("tie_word_embeddings", true);
  const int64_t vocab_size = settings.integer("vocab_size");
  const Config config{
      .vocab_size = vocab_size,
      .n_positions = settings.integer("n_positions"),
      .n_embd = settings.integer("n_embd"),
      .n_layer = settings.integer("n_layer"),
      .n_head = settings.integer("n_head"),
      .layer_norm_epsilon = settings.positive("layer_norm_epsilon"),
      .eos_token_id = settings.integer("eos_token_id", 0, vocab_size - 1),
  };
  if (config.n_embd % config.n_head != 0) {
    settings.reject("n_head", "a divisor of n_embd, " + std::to_string(config.n_embd));
  }
  return config;
}

}  // namespace gpt2
