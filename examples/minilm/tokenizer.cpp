#include "tokenizer.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "common/file.h"
#include "common/utf8.h"
#include "text_file.h"
#include "words.h"

namespace minilm {
namespace {

constexpr size_t kMaxWordLength = 100;
constexpr std::array<std::u32string_view, 5> kSpecialTokens{U"[PAD]", U"[UNK]", U"[CLS]", U"[SEP]", U"[MASK]"};

/// The first special token in `text`, as a view into it. They match before cleaning, so "[sep]" is ordinary text.
std::u32string_view find_special_token(std::u32string_view text) {
  for (size_t at = text.find(U'['); at != std::u32string_view::npos; at = text.find(U'[', at + 1)) {
    for (const std::u32string_view token : kSpecialTokens) {
      if (text.substr(at).starts_with(token)) return text.substr(at, token.size());
    }
  }
  return {};
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder, const Config& config)
    : max_tokens_(static_cast<size_t>(config.max_seq_length)) {
  const std::filesystem::path path = folder / "vocab.txt";
  const std::vector<std::string> lines = read_lines(path);
  if (std::ssize(lines) != config.vocab_size) {
    throw common::FileError(path, "has " + std::to_string(lines.size()) + " tokens, but vocab_size in config.json is " +
                                      std::to_string(config.vocab_size));
  }
  int64_t next_id = 0;
  for (const std::string& line : lines) ids_[common::decode_utf8(line).value_or(U"")] = next_id++;
  for (const std::u32string_view token : kSpecialTokens) {
    if (!ids_.contains(std::u32string(token)))
      throw common::FileError(path, "lacks the token " + common::encode_utf8(token));
  }
}

Tokens Tokenizer::encode(std::string_view text) const {
  const std::optional<std::u32string> decoded = common::decode_utf8(text);
  if (!decoded) throw std::invalid_argument("the text is not valid UTF-8");
  Tokens tokens{id(U"[CLS]")};
  std::u32string_view rest = *decoded;
  for (auto special = find_special_token(rest); !special.empty(); special = find_special_token(rest)) {
    const auto before = static_cast<size_t>(special.data() - rest.data());
    append_text(rest.substr(0, before), tokens);
    tokens.push_back(id(special));
    rest.remove_prefix(before + special.size());
  }
  append_text(rest, tokens);
  tokens.resize(std::min(tokens.size(), max_tokens_ - 1));
  tokens.push_back(id(U"[SEP]"));
  return tokens;
}

void Tokenizer::append_text(std::u32string_view text, Tokens& tokens) const {
  for (const std::u32string& word : split_words(text)) {
    if (tokens.size() >= max_tokens_) return;
    append_word(word, tokens);
  }
}

/// A word that is too long, or that pieces cannot spell to its end, is one [UNK].
void Tokenizer::append_word(std::u32string_view word, Tokens& tokens) const {
  const size_t first = tokens.size();
  size_t matched = word.size() <= kMaxWordLength ? append_longest_piece(U"", word, tokens) : 0;
  while (matched > 0 && matched < word.size()) {
    word.remove_prefix(matched);
    matched = append_longest_piece(U"##", word, tokens);
  }
  if (matched > 0) return;
  tokens.resize(first);
  tokens.push_back(id(U"[UNK]"));
}

/// Returns how many characters of `text` the piece covers: 0 if there is none.
size_t Tokenizer::append_longest_piece(std::u32string_view prefix, std::u32string_view text, Tokens& tokens) const {
  for (std::u32string piece = std::u32string(prefix).append(text); piece.size() > prefix.size(); piece.pop_back()) {
    if (const auto found = ids_.find(piece); found != ids_.end()) {
      tokens.push_back(found->second);
      return piece.size() - prefix.size();
    }
  }
  return 0;
}

}  // namespace minilm
