#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace minilm {

/// Splits text as an uncased BERT does before WordPiece. Control characters and accents are dropped, letters are
/// lower-cased, and each punctuation mark and CJK ideograph is a word of its own.
std::vector<std::u32string> split_words(std::u32string_view text);

/// True for the spaces and control characters that no word contains.
bool is_invisible(char32_t c);

}  // namespace minilm
