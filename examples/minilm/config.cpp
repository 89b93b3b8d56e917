#include "config.h"

#include <limits>
#include <string>
#include <utility>

#include "file.h"
#include "json.h"

namespace minilm {
namespace {

constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();

/// A JSON file of settings. Errors name the file and the key.
class Settings {
 public:
  explicit Settings(std::filesystem::path path)
      : path_(std::move(path)), json_(parse_object(path_, read_file(path_))) {}

  [[nodiscard]] int64_t integer(const std::string& key, int64_t min = 1, int64_t max = kMaxSize) const {
    const nlohmann::json& value = at(key);
    if (!value.is_number_integer() || value.get<int64_t>() < min || value.get<int64_t>() > max) {
      reject(key, "an integer from " + std::to_string(min) + " to " + std::to_string(max));
    }
    return value.get<int64_t>();
  }

  [[nodiscard]] double positive(const std::string& key) const {
    const nlohmann::json& value = at(key);
    if (!value.is_number() || value.get<double>() <= 0) reject(key, "a positive number");
    return value.get<double>();
  }

  /// For a setting with one supported value, which is also Hugging Face's default.
  void expect(const std::string& key, const nlohmann::json& supported) const {
    if (json_.contains(key) && !at(key).is_null() && at(key) != supported) reject(key, supported.dump());
  }

  [[noreturn]] void reject(const std::string& key, const std::string& wanted) const {
    const nlohmann::json& value = at(key);
    const std::string found = value.is_primitive() ? value.dump() : std::string("an ") + value.type_name();
    throw FileError(path_, key + " is " + found + ", but must be " + wanted);
  }

 private:
  [[nodiscard]] const nlohmann::json& at(const std::string& key) const {
    if (!json_.contains(key)) throw FileError(path_, key + " is missing");
    return json_.at(key);
  }

  std::filesystem::path path_;
  nlohmann::json json_;
};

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
