#include "words.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace minilm {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

// BERT's own list of ideographs, which leaves out kana, Hangul and the latest extensions.
constexpr auto kIdeographs = std::to_array<Range>({{0x3400, 0x4DBF},
                                                   {0x4E00, 0x9FFF},
                                                   {0xF900, 0xFAFF},
                                                   {0x20000, 0x2A6DF},
                                                   {0x2A700, 0x2B81F},
                                                   {0x2B920, 0x2CEAF},
                                                   {0x2F800, 0x2FA1F}});

// Hugging Face classifies characters by older Unicode tables than utf8proc's, so it takes the marks, punctuation and
// format characters in these ranges for letters. They come from comparing the two on every code point of Unicode 17.
constexpr auto kLettersToHuggingFace = std::to_array<Range>({
    {0x061D, 0x061D},   {0x07FD, 0x07FD},   {0x0890, 0x08E2},   {0x09FD, 0x09FE},   {0x0A76, 0x0A76},
    {0x0AFA, 0x0AFF},   {0x0B55, 0x0B55},   {0x0C04, 0x0C3C},   {0x0C77, 0x0C77},   {0x0C84, 0x0C84},
    {0x0D00, 0x0D00},   {0x0D3B, 0x0D3C},   {0x0D81, 0x0D81},   {0x0EBA, 0x0EBA},   {0x0ECE, 0x0ECE},
    {0x180F, 0x1886},   {0x1ABF, 0x1AEB},   {0x1B4E, 0x1B4F},   {0x1B7D, 0x1B7F},   {0x1DF6, 0x1DFB},
    {0x2E43, 0x2E5D},   {0xA82C, 0xA82C},   {0xA8C5, 0xA8C5},   {0xA8FF, 0xA8FF},   {0xA9BD, 0xA9BD},
    {0x10D24, 0x10F89}, {0x11070, 0x11074}, {0x110C2, 0x110CD}, {0x111CF, 0x111CF}, {0x1123E, 0x11241},
    {0x1133B, 0x1133B}, {0x113BB, 0x1145E}, {0x11660, 0x1166C}, {0x116B9, 0x116B9}, {0x1182F, 0x11FFF},
    {0x12FF1, 0x1612F}, {0x16D6D, 0x16F4F}, {0x16FE2, 0x16FE4}, {0x1CF00, 0x1CF46}, {0x1E000, 0x1E6F5},
    {0x1E944, 0x1E95F},
});

bool contains(std::span<const Range> ranges, char32_t c) {
  const auto range = std::ranges::lower_bound(ranges, c, {}, &Range::last);
  return range != ranges.end() && range->first <= c;
}

enum class Kind : uint8_t { Letter, Space, Control, Accent, Alone };

Kind kind_of_category(utf8proc_category_t category) {
  switch (category) {
    case UTF8PROC_CATEGORY_ZS:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP: return Kind::Space;
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CO: return Kind::Control;
    case UTF8PROC_CATEGORY_MN: return Kind::Accent;
    case UTF8PROC_CATEGORY_PC:
    case UTF8PROC_CATEGORY_PD:
    case UTF8PROC_CATEGORY_PS:
    case UTF8PROC_CATEGORY_PE:
    case UTF8PROC_CATEGORY_PI:
    case UTF8PROC_CATEGORY_PF:
    case UTF8PROC_CATEGORY_PO: return Kind::Alone;
    default: return Kind::Letter;
  }
}

bool is_one_of(std::u32string_view characters, char32_t c) { return characters.find(c) != std::u32string_view::npos; }

Kind kind_of(char32_t c) {
  if (is_one_of(U"\t\n\r", c)) return Kind::Space;
  if (c == U'\uFFFD') return Kind::Control;
  if (is_one_of(U"$+<=>^`|~", c) || contains(kIdeographs, c)) return Kind::Alone;
  // Unicode has since moved these four to other categories.
  if (is_one_of(U"\u166D\U000111C9", c)) return Kind::Alone;
  if (is_one_of(U"\u1734\U0001171E", c)) return Kind::Accent;
  if (contains(kLettersToHuggingFace, c)) return Kind::Letter;
  return kind_of_category(utf8proc_category(static_cast<utf8proc_int32_t>(c)));
}

/// Separates letters from their accents, and Hangul syllables into jamo, then lower-cases.
std::u32string normalize(std::u32string_view text) {
  std::u32string result;
  std::array<utf8proc_int32_t, 4> parts{};  // Unicode's longest canonical decomposition.
  for (const char32_t c : text) {
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(c), parts.data(), parts.size(),
                                               UTF8PROC_DECOMPOSE, nullptr);
    for (size_t i = 0; std::cmp_less(i, count); ++i) result += static_cast<char32_t>(utf8proc_tolower(parts.at(i)));
  }
  return result;
}

}  // namespace

std::vector<std::u32string> split_words(std::u32string_view text) {
  std::vector<std::u32string> words;
  bool in_word = false;
  for (const char32_t c : normalize(text)) {
    const Kind kind = kind_of(c);
    if (kind == Kind::Control || kind == Kind::Accent) continue;
    if (kind == Kind::Letter && in_word) {
      words.back() += c;
    } else if (kind != Kind::Space) {
      words.emplace_back(1, c);
    }
    in_word = kind == Kind::Letter;
  }
  return words;
}

bool is_invisible(char32_t c) {
  const Kind kind = kind_of(c);
  return kind == Kind::Space || kind == Kind::Control;
}

}  // namespace minilm
