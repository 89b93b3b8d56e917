#include "tokenizer.h"

#include <algorithm>
#include <set>
#include <sstream>
#include <stdexcept>

#include "json.h"
#include "utf8.h"
#include "words.h"

namespace common {
namespace {

/// The character that stands for each byte in the files: itself if it is visible, or else the next free one from U+100.
std::u32string byte_alphabet() {
  std::u32string alphabet;
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 0x100; ++byte) {
    const bool is_visible = (byte > U' ' && byte <= U'~') || (byte > 0xA0 && byte != 0xAD);
    alphabet += is_visible ? byte : spare++;
  }
  return alphabet;
}

std::map<std::string, int64_t> read_vocabulary(const std::filesystem::path& path, int64_t size) {
  const nlohmann::json json = parse_object(path, read_file(path));
  if (std::ssize(json) != size) {
    throw FileError(path, "has " + std::to_string(json.size()) + " tokens, but vocab_size in config.json is " +
                              std::to_string(size));
  }
  std::map<std::string, int64_t> vocabulary;
  for (const auto& item : json.items()) {
    if (!item.value().is_number_unsigned() || std::cmp_greater_equal(item.value().get<uint64_t>(), size)) {
      throw FileError(path, "the id of " + item.key() + " is not an integer from 0 to " + std::to_string(size - 1));
    }
    vocabulary.emplace(item.key(), item.value().get<int64_t>());
  }
  return vocabulary;
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder, const TokenizerRules& rules) : rules_(rules) {
  const Vocabulary vocabulary = read_vocabulary(folder / "vocab.json", rules.vocab_size);
  index_tokens(folder / "vocab.json", vocabulary);
  read_merges(folder / "merges.txt", vocabulary);
}

void Tokenizer::index_tokens(const std::filesystem::path& path, const Vocabulary& vocabulary) {
  const std::u32string alphabet = byte_alphabet();
  bytes_.resize(vocabulary.size());
  token_of_byte_.fill(-1);
  for (const auto& [spelling, id] : vocabulary) {
    std::string& bytes = bytes_[id];
    if (!bytes.empty()) throw FileError(path, "two tokens have the id " + std::to_string(id));
    for (const char32_t c : decode_utf8(spelling).value_or(U"")) {
      const size_t byte = alphabet.find(c);
      if (byte == std::u32string::npos) throw FileError(path, "the token " + spelling + " does not spell bytes");
      bytes += static_cast<char>(byte);
    }
    if (bytes.empty()) throw FileError(path, "a token is empty");
    if (bytes.size() == 1) token_of_byte_[static_cast<uint8_t>(bytes[0])] = id;
  }
}

void Tokenizer::read_merges(const std::filesystem::path& path, const Vocabulary& vocabulary) {
  std::istringstream lines(read_file(path));
  int64_t number = 0;
  const auto id_of = [&](const std::string& spelling) {
    const auto found = vocabulary.find(spelling);
    if (found != vocabulary.end()) return found->second;
    throw FileError(path, "line " + std::to_string(number) + " is not two tokens of vocab.json that make a third");
  };
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty() || line.starts_with("#version")) continue;
    const std::string left = line.substr(0, line.find(' '));
    const std::string right = line.substr(std::min(left.size() + 1, line.size()));
    merges_.try_emplace({id_of(left), id_of(right)}, Merge{.rank = number, .result = id_of(left + right)});
  }
  if (merges_.empty()) throw FileError(path, "has no merges");
}

Tokens Tokenizer::encode(std::string_view text) const {
  Tokens tokens;
  while (true) {
    const size_t end = rules_.separator ? text.find(bytes_of(*rules_.separator)) : std::string_view::npos;
    const std::optional<std::u32string> decoded = decode_utf8(text.substr(0, end));
    if (!decoded) throw std::invalid_argument("the text is not valid UTF-8");
    for (const std::u32string_view word : split_words(*decoded, rules_.splits_digits))
      append_word(encode_utf8(word), tokens);
    if (!rules_.separator || end == std::string_view::npos) return tokens;
    tokens.push_back(*rules_.separator);
    text.remove_prefix(end + bytes_of(tokens.back()).size());
  }
}

int64_t Tokenizer::token_of(std::string_view bytes) const {
  const auto found = std::ranges::find(bytes_, bytes);
  if (found == bytes_.end()) throw std::invalid_argument("vocab.json has no token " + std::string(bytes));
  return found - bytes_.begin();
}

/// Starts from the bytes, and joins the neighbours with the earliest merge until none has one.
void Tokenizer::append_word(std::string_view word, Tokens& tokens) const {
  std::map<size_t, int64_t> pieces;  // By where in the word they start.
  for (size_t i = 0; i < word.size(); ++i) {
    const auto byte = static_cast<uint8_t>(word[i]);
    pieces[i] = token_of_byte_[byte];
    if (pieces[i] < 0)
      throw std::invalid_argument("the text has the byte " + std::to_string(byte) +
                                  ", for which vocab.json has no token");
  }
  const auto merge_at = [&](auto left) -> const Merge* {
    if (left == pieces.end() || std::next(left) == pieces.end()) return nullptr;
    const auto found = merges_.find({left->second, std::next(left)->second});
    return found != merges_.end() ? &found->second : nullptr;
  };
  std::set<std::pair<int64_t, size_t>> candidates;  // Ranks and starts. A merge leaves its neighbours' out of date.
  const auto consider = [&](auto left) {
    if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left->first);
  };
  for (auto piece = pieces.begin(); piece != pieces.end(); ++piece) consider(piece);
  while (!candidates.empty()) {
    const auto [rank, start] = candidates.extract(candidates.begin()).value();
    const auto left = pieces.find(start);
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;
    left->second = merge->result;
    pieces.erase(std::next(left));
    consider(left);
    if (left != pieces.begin()) consider(std::prev(left));
  }
  for (const auto& [start, token] : pieces) tokens.push_back(token);
}

}  // namespace common
