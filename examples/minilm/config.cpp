#include "config.h"

#include <string>

#include "common/settings.h"

namespace minilm {
namespace {

using common::Settings;

Config read_architecture(const Settings& settings) {
  settings.expect("model_type", "bert");
  settings.expect("hidden_act", "gelu");
  settings.expect("position_embedding_type", "absolute");
  const Config config{
      .vocab_size = settings.integer("vocab_size"),
      .hidden_size = settings.integer("hidden_size"),
      .num_hidden_layers = settings.integer("num_hidden_layers"),
      .num_attention_heads = settings.integer("num_attention_heads"),
      .intermediate_size = settings.integer("intermediate_size"),
      .max_position_embeddings = settings.integer("max_position_embeddings", 2),
      .type_vocab_size = settings.integer("type_vocab_size"),
      .layer_norm_eps = settings.positive("layer_norm_eps"),
  };
  if (config.hidden_size % config.num_attention_heads != 0) {
    settings.reject("num_attention_heads", "a divisor of hidden_size, " + std::to_string(config.hidden_size));
  }
  return config;
}

void check_tokenizer(const Settings& settings) {
  settings.expect("do_lower_case", true);
  settings.expect("strip_accents", true);
  settings.expect("tokenize_chinese_chars", true);
}

}  // namespace

Config read_config(const std::filesystem::path& folder) {
  Config config = read_architecture(Settings(folder / "config.json"));
  check_tokenizer(Settings(folder / "tokenizer_config.json"));
  config.max_seq_length =
      Settings(folder / "sentence_bert_config.json").integer("max_seq_length", 2, config.max_position_embeddings);
  return config;
}

}  // namespace minilm
