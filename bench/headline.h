#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace wick::bench {

/// The first line of an error. LibTorch's go on with a stack trace.
inline std::string headline(const std::exception& error) {
  const std::string_view text = error.what();
  const size_t start = text.find_first_not_of('\n');
  if (start == std::string_view::npos) return "unknown error";
  return std::string(text.substr(start, text.find('\n', start) - start));
}

}  // namespace wick::bench
