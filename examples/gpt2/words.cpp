#include "words.h"

#include <utf8proc.h>

#include <cstdint>

namespace gpt2 {
namespace {

enum class Kind : uint8_t { Letter, Digit, Space, Other };

Kind kind_of(char32_t c) {
  if ((c >= U'\t' && c <= U'\r') || c == U'\x85') return Kind::Space;
  switch (utf8proc_category_string(static_cast<utf8proc_int32_t>(c))[0]) {
    case 'L': return Kind::Letter;
    case 'N': return Kind::Digit;
    case 'Z': return Kind::Space;
    default: return Kind::Other;
  }
}

size_t first_word_length(std::u32string_view text) {
  for (const std::u32string_view contraction : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
    if (text.starts_with(contraction)) return contraction.size();
  }
  size_t length = text.size() > 1 && text[0] == U' ' ? 1 : 0;
  const Kind kind = kind_of(text[length]);
  while (length < text.size() && kind_of(text[length]) == kind) ++length;
  const bool leaves_space_for_next_word = kind == Kind::Space && length > 1 && length < text.size();
  return leaves_space_for_next_word ? length - 1 : length;
}

}  // namespace

std::vector<std::u32string_view> split_words(std::u32string_view text) {
  std::vector<std::u32string_view> words;
  for (; !text.empty(); text.remove_prefix(words.back().size())) {
    words.push_back(text.substr(0, first_word_length(text)));
  }
  return words;
}

}  // namespace gpt2
