#include <minilm/export.h>
#include <minilm/text_file.h>
#include <minilm/tokenizer.h>

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#include <sstream>

#include "folder.h"

namespace minilm::test {
namespace {

using namespace std::string_literals;

constexpr auto kVocabulary = std::to_array<const char*>(
    {"[PAD]", "[UNK]", "[CLS]",    "[SEP]", "[MASK]", "a",      "##a",      "b",        "##b", "un",
     "una",   "##ble", "##ffable", "cafe",  "i",      "sep",    "[",        "]",        "!",   "$",
     "—",     "中",    "文",       "か",    "##か",   "\u1112", "##\u1161", "##\u11AB", "σ",   "##σ"});

/// The tokens of `text` between [CLS] and [SEP], joined by spaces.
std::string pieces(const std::string& text, int64_t max_seq_length = 256) {
  const Folder folder;
  std::string lines;
  for (const char* token : kVocabulary) lines.append(token).append("\n");
  folder.write("vocab.txt", lines);
  const Tokenizer tokenizer(folder.path(), {.vocab_size = kVocabulary.size(), .max_seq_length = max_seq_length});
  const Tokens ids = tokenizer.encode(text);
  REQUIRE(ids.front() == 2);
  REQUIRE(ids.back() == 3);
  std::string joined;
  for (size_t i = 1; i + 1 < ids.size(); ++i)
    joined.append(i == 1 ? "" : " ").append(kVocabulary.at(static_cast<size_t>(ids[i])));
  return joined;
}

std::string utf16(std::u16string_view text, bool big_endian = false) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto high = static_cast<char>(unit >> 8U);
    const auto low = static_cast<char>(unit);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

}  // namespace

TEST_CASE("text is tokenized as by Hugging Face's BERT tokenizer") {
  const auto [what, text, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"nothing", "", ""},
      {"the longest piece first", "unable unaffable", "una ##ble una ##ffable"},
      {"a word that pieces cannot finish", "a unaz b", "a [UNK] b"},
      {"case and accents", "CAFÉ cafe\u0301 İ", "cafe cafe i"},
      {"no final sigma", "ΣΣ", "σ ##σ"},
      {"spaces", " a\tb\r\na\u00A0b\u3000a\u2028b", "a b a b a b"},
      {"control characters", "a\0b\va\u0085b\u200Ba\uFFFDb\uE000a"s, "a ##b ##a ##b ##a ##b ##a"},
      {"punctuation", "a!!b$a—b", "a ! ! b $ a — b"},
      {"other symbols", "a€b 😀", "[UNK] [UNK]"},
      {"ideographs", "a中文b\uF900", "a 中 文 b [UNK]"},
      {"kana", "がか", "か ##か"},
      {"Hangul", "한", "\u1112 ##\u1161 ##\u11AB"},
      {"recent marks and punctuation", "a\u1DF6 a\u2E43b", "[UNK] [UNK]"},
      {"special tokens", "a[SEP]b [[MASK]]", "a [SEP] b [ [MASK] ]"},
      {"near misses of special tokens", "[sep] [SE\u200BP] [SEP", "[ sep ] [ sep ] [ sep"},
  }));
  INFO(what);
  CHECK(pieces(text) == expected);
}

TEST_CASE("a word of over 100 characters is unknown") {
  CHECK(pieces(std::string(99, 'a') + "á").starts_with("a ##a"));
  CHECK(pieces(std::string(101, 'a')) == "[UNK]");
}

TEST_CASE("long text is cut, leaving room for [SEP]") {
  CHECK(pieces("a b a", 5) == "a b a");
  CHECK(pieces("a b aba b", 5) == "a b a");
  CHECK(pieces("a [MASK][MASK][MASK]", 4) == "a [MASK]");
  CHECK(pieces("a", 2).empty());
}

TEST_CASE("the tokenizer refuses invalid UTF-8") { CHECK_THROWS_AS(pieces("caf\xE9"), std::invalid_argument); }

TEST_CASE("a vocabulary that does not fit is named") {
  const Folder folder;
  const auto load = [&] { return Tokenizer(folder.path(), {.vocab_size = 5}); };
  CHECK_THROWS_WITH(load(), folder.blames("vocab.txt", "cannot open"));
  folder.write("vocab.txt", "[PAD]\n[UNK]\n");
  CHECK_THROWS_WITH(load(), folder.blames("vocab.txt", "has 2 tokens, but vocab_size in config.json is 5"));
  folder.write("vocab.txt", "[PAD]\n[UNK]\na\n[SEP]\n[MASK]\n");
  CHECK_THROWS_WITH(load(), folder.blames("vocab.txt", "lacks the token [CLS]"));
}

TEST_CASE("text files are read as people save them") {
  const std::string bytes =
      GENERATE("café\nb 😀\n"s, "café\nb 😀"s, "café\r\nb 😀\r\n"s, "café\rb 😀\r"s, "\uFEFFcafé\n\uFEFFb 😀\n"s,
               "\n  café\t\n \u00A0\n\nb 😀 \n\n\x1A"s, utf16(u"\uFEFFcafé\r\nb 😀\r\n"),
               utf16(u"\uFEFFcafé\nb 😀", true), utf16(u"café\r\nb 😀"), utf16(u"café\r\nb 😀", true));
  const Folder folder;
  folder.write("in.txt", bytes);
  CHECK(read_sentences(folder / "in.txt") == std::vector<std::string>{"café", "b 😀"});
}

TEST_CASE("a text file that cannot be used is named, with the line") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {"a\r\n\r\ncaf\xE9\r\n", "line 3 is not valid UTF-8"},
      {"a\n\xE4\xB8", "line 2 is not valid UTF-8"},
      {"ab\nc\0d"s, "line 2 holds a NUL"},
      {utf16(u"\uFEFFa\n\xD83D\nb"), "line 2 is not valid UTF-16"},
      {utf16(u"\uFEFFa\nb") + "c", "line 2 is not valid UTF-16"},
      {"", "has no sentences"},
      {"\uFEFF \r\n", "has no sentences"},
  }));
  const Folder folder;
  folder.write("in.txt", bytes);
  CHECK_THROWS_WITH(read_sentences(folder / "in.txt"), folder.blames("in.txt", cause));
}

TEST_CASE("a folder is not a text file") {
  const Folder folder;
  std::filesystem::create_directory(folder / "in");
  CHECK_THROWS_WITH(read_sentences(folder / "in"), folder.blames("in", "is a folder"));
}

TEST_CASE("embeddings are written as JSON") {
  std::ostringstream out;
  write_json(out, {"a \"b\"", "é"}, {{2, 5, 3}, {2, 3}}, std::array{0.5F, -1.0F, 0.25F, 2.0F});
  CHECK(out.str() == R"([
{"text":"a \"b\"","ids":[2,5,3],"embedding":[0.5,-1.0]},
{"text":"é","ids":[2,3],"embedding":[0.25,2.0]}
]
)");
}

}  // namespace minilm::test
