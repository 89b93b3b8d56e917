#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace common {

/// The code points of `text`, or nothing if it is not valid UTF-8.
std::optional<std::u32string> decode_utf8(std::string_view text);

std::string encode_utf8(std::u32string_view text);

}  // namespace common
