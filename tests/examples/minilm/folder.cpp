#include "folder.h"

#include <common/file.h>

#include <cerrno>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <system_error>

namespace minilm::test {

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "minilm-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Folder::write(const std::string& name, std::string_view bytes) const {
  common::open_output(path_ / name) << bytes;
}

void Folder::write_config(const Config& config) const {
  const nlohmann::json architecture{
      {"vocab_size", config.vocab_size},
      {"hidden_size", config.hidden_size},
      {"num_hidden_layers", config.num_hidden_layers},
      {"num_attention_heads", config.num_attention_heads},
      {"intermediate_size", config.intermediate_size},
      {"max_position_embeddings", config.max_position_embeddings},
      {"type_vocab_size", config.type_vocab_size},
      {"layer_norm_eps", config.layer_norm_eps},
  };
  write("config.json", architecture.dump());
  write("sentence_bert_config.json", nlohmann::json{{"max_seq_length", config.max_seq_length}}.dump());
  write("tokenizer_config.json", R"({"do_lower_case": true, "strip_accents": null})");
}

void Folder::set(const std::string& name, const std::string& key, const std::string& value) const {
  nlohmann::json json = nlohmann::json::parse(common::read_file(path_ / name));
  json[key] = nlohmann::json::parse(value);
  write(name, json.dump());
}

std::string safetensors_bytes(std::string_view header, std::string_view data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length).append(header).append(data);
}

std::string safetensors_bytes(const std::vector<NamedTensor>& tensors) {
  nlohmann::json header{{"__metadata__", {{"format", "pt"}}}};
  std::string data;
  for (const auto& [name, shape, values] : tensors) {
    const size_t begin = data.size();
    data.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    header[name] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {begin, data.size()}}};
  }
  return safetensors_bytes(header.dump(), data);
}

}  // namespace minilm::test
