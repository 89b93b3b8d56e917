#include <common/file.h>
#include <common/tokenizer.h>
#include <common/utf8.h>
#include <common/words.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#include <nlohmann/json.hpp>

#include "folder.h"

namespace gpt2::test {
namespace {

using common::Tokenizer;
using minilm::test::Folder;
using Texts = std::vector<std::string>;

constexpr common::TokenizerRules kRules{.vocab_size = 262, .separator = 261};

void write_tokenizer(const Folder& folder) {
  nlohmann::json vocabulary = nlohmann::json::object();
  const auto add = [&](const std::string& token) { vocabulary.emplace(token, vocabulary.size()); };
  for (char32_t c = U'!'; c < 0x144; ++c) {
    if (c <= U'~' || (c > 0xA0 && c != 0xAD)) add(common::encode_utf8({&c, 1}));
  }
  for (const char* token : {"bc", "ab", "aa", "Ġa", "Ġabc", "<|endoftext|>"}) add(token);
  folder.write("vocab.json", vocabulary.dump());
  folder.write("merges.txt", "#version: 0.2\nb c\na b\na a\r\nĠ a\nĠa bc\n");
}

Texts pieces_of(const std::string& text) {
  const Folder folder;
  write_tokenizer(folder);
  const Tokenizer tokenizer(folder.path(), kRules);
  Texts pieces;
  for (const int64_t token : tokenizer.encode(text)) pieces.push_back(tokenizer.bytes_of(token));
  return pieces;
}

Texts words_of(std::u32string_view text, bool splits_digits = false) {
  Texts words;
  for (const std::u32string_view word : common::split_words(text, splits_digits))
    words.push_back(common::encode_utf8(word));
  return words;
}

}  // namespace

TEST_CASE("a word takes the one space before it") {
  CHECK(words_of(U"I'll pay  42€, naïve") == Texts{"I", "'ll", " pay", " ", " 42", "€,", " naïve"});
  CHECK(words_of(U"a \n\nb 'S  ") == Texts{"a", " \n", "\n", "b", " '", "S", "  "});
  CHECK(words_of(U"").empty());
  CHECK(words_of(U"pay  42€ a1", true) == Texts{"pay", "  ", "4", "2", "€", " a", "1"});
}

TEST_CASE("the earliest merge goes first, and from the left") {
  CHECK(pieces_of("abc") == Texts{"a", "bc"});
  CHECK(pieces_of("aaa abc") == Texts{"aa", "a", " abc"});
  CHECK(pieces_of("aab") == Texts{"a", "ab"});
  CHECK(pieces_of(std::string(100'000, 'a')).size() == 50'000);
}

TEST_CASE("any text is spelled in bytes") {
  CHECK(pieces_of("é\n") == Texts{"\xC3", "\xA9", "\n"});
  CHECK(pieces_of("a<|endoftext|>b") == Texts{"a", "<|endoftext|>", "b"});
  CHECK_THROWS_WITH(pieces_of("\xFF"), "the text is not valid UTF-8");
}

TEST_CASE("without a separator, a special token that is spelled out stays text") {
  const Folder folder;
  write_tokenizer(folder);
  const Tokenizer tokenizer(folder.path(), {.vocab_size = 262});
  CHECK(tokenizer.encode("<|endoftext|>").size() == 13);
  CHECK(tokenizer.token_of("<|endoftext|>") == 261);
  CHECK_THROWS_WITH(tokenizer.token_of("<|im_end|>"), "vocab.json has no token <|im_end|>");
}

TEST_CASE("a byte without a token is named") {
  const Folder folder;
  folder.write("vocab.json", R"({"a": 0, "aa": 1})");
  folder.write("merges.txt", "a a\n");
  CHECK_THROWS_WITH(Tokenizer(folder.path(), {.vocab_size = 2}).encode("ab"),
                    "the text has the byte 98, for which vocab.json has no token");
}

TEST_CASE("a damaged tokenizer file is named") {
  const Folder folder;
  write_tokenizer(folder);
  SECTION("vocab.json") {
    const auto [token, id, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"ab", "262", "the id of ab is not an integer from 0 to 261"},
        {"ab", "0", "two tokens have the id 0"},
        {"zz", "0", "has 263 tokens"},
    }));
    folder.set("vocab.json", token, id);
    CHECK_THROWS_WITH(Tokenizer(folder.path(), kRules), folder.blames("vocab.json", cause));
  }
  SECTION("merges.txt") {
    folder.write("merges.txt", GENERATE("a b\nab\n", "a b\nx y\n", "a b\na b c\n"));
    CHECK_THROWS_WITH(Tokenizer(folder.path(), kRules), folder.blames("merges.txt", "line 2"));
  }
}

}  // namespace gpt2::test
