#pragma once

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <wick/error.h>

namespace wick::detail {

/// Text from the file or the caller, fit to stand in a message.
inline std::string in_quotes(std::string_view text, size_t most_shown = 200) {
  return absl::StrCat("\"", absl::StrReplaceAll(absl::Utf8SafeCEscape(text.substr(0, most_shown)), {{"\\'", "'"}}),
                      text.size() > most_shown ? "..." : "", "\"");
}

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Error(c10::str(parts...));
}

/// For what PyTorch never writes.
template <class... Parts>
[[noreturn]] void refuse_as_corrupt(const Parts&... parts) {
  refuse("it is corrupt: ", parts..., ". Export the model again");
}

}  // namespace wick::detail
