#pragma once

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace wick::detail {

/// HTML in which only the format strings are markup: every string that fills one is escaped.
class Markup {
  template <class T>
  using Escaped = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;

 public:
  template <class... Args>
  void add(const absl::FormatSpec<Escaped<Args>...>& format, const Args&... args) {
    absl::StrAppendFormat(&html_, format, escaped(args)...);
  }

  [[nodiscard]] const std::string& html() const { return html_; }

 private:
  template <class T>
  static Escaped<T> escaped(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else {
      return absl::StrReplaceAll(value,
                                 {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
    }
  }

  std::string html_;
};

}  // namespace wick::detail
