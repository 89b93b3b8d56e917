#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "config.h"

namespace minilm {

using Tokens = std::vector<int64_t>;

/// The WordPiece tokenizer of an uncased BERT. It gives the ids that Hugging Face's does.
class Tokenizer {
 public:
  /// Reads the folder's vocab.txt.
  Tokenizer(const std::filesystem::path& folder, const Config& config);

  /// [CLS], the text's tokens and [SEP]: at most max_seq_length ids. Throws std::invalid_argument unless it is UTF-8.
  [[nodiscard]] Tokens encode(std::string_view text) const;

 private:
  void append_text(std::u32string_view text, Tokens& tokens) const;
  void append_word(std::u32string_view word, Tokens& tokens) const;
  size_t append_longest_piece(std::u32string_view prefix, std::u32string_view text, Tokens& tokens) const;
  [[nodiscard]] int64_t id(std::u32string_view token) const { return ids_.at(std::u32string(token)); }

  std::unordered_map<std::u32string, int64_t> ids_;
  size_t max_tokens_;
};

}  // namespace minilm
