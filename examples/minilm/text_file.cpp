#include "text_file.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/file.h"
#include "common/utf8.h"
#include "words.h"

namespace minilm {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

/// The byte order of UTF-16 text, from its mark or else from the zero byte of a leading Latin character.
std::optional<std::endian> utf16_order(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return std::endian::little;
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return std::endian::big;
  return std::nullopt;
}

char32_t utf16_unit(std::string_view bytes, std::endian order) {
  const char32_t first = static_cast<uint8_t>(bytes[0]);
  const char32_t second = static_cast<uint8_t>(bytes[1]);
  return order == std::endian::little ? (second << 8U) | first : (first << 8U) | second;
}

bool is_high_surrogate(char32_t c) { return c >= 0xD800 && c < 0xDC00; }
bool is_low_surrogate(char32_t c) { return c >= 0xDC00 && c < 0xE000; }

/// A lone surrogate or an odd last byte becomes invalid UTF-8, so that one check finds the line in either encoding.
std::string utf16_to_utf8(std::string_view bytes, std::endian order) {
  std::u32string text;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const char32_t unit = utf16_unit(bytes, order);
    if (is_low_surrogate(unit) && !text.empty() && is_high_surrogate(text.back())) {
      text.back() = 0x10000 + ((text.back() - 0xD800) << 10U) + (unit - 0xDC00);
    } else {
      text += unit;
    }
  }
  return common::encode_utf8(text) + (bytes.empty() ? "" : "\xFF");
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

void check_lines(const std::filesystem::path& path, const std::vector<std::string>& lines, const char* encoding) {
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto reject = [&](const std::string& cause) {
      throw common::FileError(path,
                              "line " + std::to_string(i + 1) + " " + cause + ". Save the file as plain UTF-8 text.");
    };
    if (!common::decode_utf8(lines[i])) reject(std::string("is not valid ") + encoding);
    if (lines[i].find('\0') != std::string::npos) reject("holds a NUL character");
  }
}

std::string trim(std::string_view line) {
  const std::u32string decoded = common::decode_utf8(line).value_or(U"");
  std::u32string_view text = decoded;
  while (!text.empty() && is_invisible(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_invisible(text.back())) text.remove_suffix(1);
  return common::encode_utf8(text);
}

}  // namespace

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  std::string text = common::read_file(path);
  const std::optional<std::endian> order = utf16_order(text);
  if (order) text = utf16_to_utf8(text, *order);
  if (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
  std::vector<std::string> lines = split_lines(text);
  check_lines(path, lines, order ? "UTF-16" : "UTF-8");
  return lines;
}

std::vector<std::string> read_sentences(const std::filesystem::path& path) {
  std::vector<std::string> sentences = read_lines(path);
  for (std::string& sentence : sentences) sentence = trim(sentence);
  std::erase(sentences, "");
  if (sentences.empty()) throw common::FileError(path, "has no sentences. Write one on each line.");
  return sentences;
}

}  // namespace minilm
