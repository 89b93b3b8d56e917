#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace common {

using Tokens = std::vector<int64_t>;

struct TokenizerRules {
  int64_t vocab_size;
  std::optional<int64_t> separator{};  ///< A token that a text may spell out.
  bool splits_digits = false;          ///< Each is then a word of its own.
};

/// GPT-2's byte-level byte-pair encoding. It gives the ids that Hugging Face's does.
class Tokenizer {
 public:
  /// Reads the folder's vocab.json and merges.txt.
  Tokenizer(const std::filesystem::path& folder, const TokenizerRules& rules);

  /// Throws std::invalid_argument unless the text is UTF-8, and the vocabulary has all of its bytes.
  [[nodiscard]] Tokens encode(std::string_view text) const;

  /// A token's bytes, which may be only a part of a character.
  [[nodiscard]] const std::string& bytes_of(int64_t token) const { return bytes_.at(static_cast<size_t>(token)); }

  /// For a special token, such as "<|im_start|>". Throws std::invalid_argument if there is none.
  [[nodiscard]] int64_t token_of(std::string_view bytes) const;

 private:
  struct Merge {
    int64_t rank;
    int64_t result;
  };
  using Vocabulary = std::map<std::string, int64_t>;

  void index_tokens(const std::filesystem::path& path, const Vocabulary& vocabulary);
  void read_merges(const std::filesystem::path& path, const Vocabulary& vocabulary);
  void append_word(std::string_view word, Tokens& tokens) const;

  TokenizerRules rules_;
  std::vector<std::string> bytes_;
  std::array<int64_t, 256> token_of_byte_{};
  std::map<std::pair<int64_t, int64_t>, Merge> merges_;
};

}  // namespace common
