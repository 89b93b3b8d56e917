#pragma once

#include <string_view>
#include <vector>

namespace gpt2 {

/// Cuts a text into the pieces that no token may cross: an English contraction, a run of white space, or a run of
/// letters, of digits or of other signs with the space before it.
std::vector<std::u32string_view> split_words(std::u32string_view text);

}  // namespace gpt2
