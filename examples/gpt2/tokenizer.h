#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config.h"

namespace gpt2 {

using Tokens = std::vector<int64_t>;

/// GPT-2's byte-level byte-pair encoding. It gives the ids that Hugging Face's does.
class Tokenizer {
 public:
  /// Reads the folder's vocab.json and merges.txt.
  Tokenizer(const std::filesystem::path& folder, const Config& config);

  /// Throws std::invalid_argument unless the text is UTF-8.
  [[nodiscard]] Tokens encode(std::string_view text) const;

  /// A token's bytes, which may be only a part of a character.
  [[nodiscard]] const std::string& bytes_of(int64_t token) const { return bytes_.at(static_cast<size_t>(token)); }

 private:
  struct Merge {
    int64_t rank;
    int64_t result;
  };
  using Vocabulary = std::map<std::string, int64_t>;

  void index_tokens(const std::filesystem::path& path, const Vocabulary& vocabulary);
  void read_merges(const std::filesystem::path& path, const Vocabulary& vocabulary);
  void append_word(std::string_view word, Tokens& tokens) const;

  int64_t end_of_text_;
  std::vector<std::string> bytes_;
  std::array<int64_t, 256> token_of_byte_{};
  std::map<std::pair<int64_t, int64_t>, Merge> merges_;
};

}  // namespace gpt2
