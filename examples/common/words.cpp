#include "words.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdint>

namespace common {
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

std::vector<std::u32string_view> split_words(std::u32string_view text, bool splits_digits) {
  const auto stands_alone = [&](char32_t c) { return splits_digits && kind_of(c) == Kind::Digit; };
  std::vector<std::u32string_view> words;
  while (!text.empty()) {
    const auto length = std::max<size_t>(1, std::ranges::find_if(text, stands_alone) - text.begin());
    for (std::u32string_view rest = text.substr(0, length); !rest.empty(); rest.remove_prefix(words.back().size()))
      words.push_back(rest.substr(0, first_word_length(rest)));
    text.remove_prefix(length);
  }
  return words;
}

}  // namespace common
