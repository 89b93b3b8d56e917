#include "config.h"

#include <string>

#include "common/settings.h"

namespace llama {

Config read_config(const std::filesystem::path& folder) {
  const common::Settings settings(folder / "config.json");
  settings.expect("model_type", "llama");
  settings.expect("hidden_act", "silu");
  settings.expect("attention_bias", false);
  settings.expect("mlp_bias", false);
  settings.expect("rope_interleaved", false);
  settings.expect("rope_scaling", nullptr);
  settings.expect("tie_word_embeddings", true);
  const int64_t vocab_size = settings.integer("vocab_size");
  const Config config{
      .vocab_size = vocab_size,
      .max_position_embeddings = settings.integer("max_position_embeddings"),
      .hidden_size = settings.integer("hidden_size"),
      .intermediate_size = settings.integer("intermediate_size"),
      .num_hidden_layers = settings.integer("num_hidden_layers"),
      .num_attention_heads = settings.integer("num_attention_heads"),
      .num_key_value_heads = settings.integer("num_key_value_heads"),
      .rms_norm_eps = settings.positive("rms_norm_eps"),
      .rope_theta = settings.positive("rope_theta"),
      .eos_token_id = settings.integer("eos_token_id", 0, vocab_size - 1),
  };
  if (config.hidden_size % (2 * config.num_attention_heads) != 0)
    settings.reject("num_attention_heads", "a divisor of half of hidden_size, " + std::to_string(config.hidden_size));
  if (config.num_attention_heads % config.num_key_value_heads != 0)
    settings.reject("num_key_value_heads", "a divisor of num_attention_heads");
  return config;
}

}  // namespace llama
