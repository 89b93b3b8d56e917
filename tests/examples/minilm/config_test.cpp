#include <minilm/config.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers.hpp>

#include "folder.h"

namespace minilm::test {

TEST_CASE("sizes come from the folder's JSON files") {
  const Folder folder;
  folder.write_config({.hidden_size = 24, .num_hidden_layers = 3, .layer_norm_eps = 0.5, .max_seq_length = 9});
  const Config config = read_config(folder.path());
  CHECK(config.hidden_size == 24);
  CHECK(config.num_hidden_layers == 3);
  CHECK(config.layer_norm_eps == 0.5);
  CHECK(config.max_seq_length == 9);
}

TEST_CASE("a missing or damaged JSON file is named") {
  const std::string name = GENERATE("config.json", "sentence_bert_config.json", "tokenizer_config.json");
  const Folder folder;
  folder.write_config({});
  folder.write(name, R"({"hidden_size": 3)");
  CHECK_THROWS_WITH(read_config(folder.path()), folder.blames(name, "bad JSON"));
  folder.write(name, std::string(100'000, '[') + std::string(100'000, ']'));
  CHECK_THROWS_WITH(read_config(folder.path()), folder.blames(name, "expected a JSON object"));
  std::filesystem::remove(folder / name);
  CHECK_THROWS_WITH(read_config(folder.path()), folder.blames(name, "cannot open"));
}

TEST_CASE("a missing setting is named") {
  const Folder folder;
  folder.write("config.json", "{}");
  CHECK_THROWS_WITH(read_config(folder.path()), folder.blames("config.json", "vocab_size is missing"));
}

TEST_CASE("an unusable setting is named, with its value") {
  const auto [name, key, value] = GENERATE(table<std::string, std::string, std::string>({
      {"config.json", "hidden_size", R"("384")"},
      {"config.json", "hidden_size", "384.5"},
      {"config.json", "vocab_size", "18446744073709551615"},
      {"config.json", "num_hidden_layers", "-1"},
      {"config.json", "num_attention_heads", "0"},
      {"config.json", "num_attention_heads", "7"},
      {"config.json", "layer_norm_eps", "null"},
      {"config.json", "hidden_act", R"("relu")"},
      {"config.json", "model_type", R"("mpnet")"},
      {"tokenizer_config.json", "do_lower_case", "false"},
      {"sentence_bert_config.json", "max_seq_length", "1"},
      {"sentence_bert_config.json", "max_seq_length", "513"},
  }));
  const Folder folder;
  folder.write_config({});
  folder.set(name, key, value);
  CHECK_THROWS_WITH(read_config(folder.path()), folder.blames(name, key + " is " + value));
}

}  // namespace minilm::test
