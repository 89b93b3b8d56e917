#include "utf8.h"

#include <utf8proc.h>

#include <array>

namespace common {

std::optional<std::u32string> decode_utf8(std::string_view text) {
  std::u32string decoded;
  while (!text.empty()) {
    utf8proc_int32_t c = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &c);
    if (length < 0) return std::nullopt;
    decoded += static_cast<char32_t>(c);
    text.remove_prefix(static_cast<size_t>(length));
  }
  return decoded;
}

std::string encode_utf8(std::u32string_view text) {
  std::string encoded;
  for (const char32_t c : text) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(c), bytes.data());
    encoded.append(bytes.begin(), bytes.begin() + length);
  }
  return encoded;
}

}  // namespace common
