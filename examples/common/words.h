#pragma once

#include <string_view>
#include <vector>

namespace common {

/// Cuts a text into the pieces that no token may cross: an English contraction, a run of white space, or a run of
/// letters, of digits or of other signs with the space before it. Digits that are split stand alone.
std::vector<std::u32string_view> split_words(std::u32string_view text, bool splits_digits = false);

}  // namespace common
