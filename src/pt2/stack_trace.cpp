#include "pt2/stack_trace.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace wick::detail {

std::string source_line_in(std::string_view traceback) {
  constexpr std::string_view kStart = "File \"";
  constexpr size_t kMostBytes = 200;
  for (size_t start = 0; (start = traceback.rfind(kStart)) != std::string_view::npos;
       traceback = traceback.substr(0, start)) {
    const std::string_view frame = traceback.substr(start + kStart.size());
    using Halves = std::pair<std::string_view, std::string_view>;
    const auto [file, rest] = Halves(absl::StrSplit(frame.substr(0, frame.find('\n')), "\", line "));
    if (absl::StrContains(file, "/torch/")) continue;
    const auto [line, function] = Halves(absl::StrSplit(rest, ", in "));
    return absl::Utf8SafeCEscape(
        absl::StrCat(file.substr(file.rfind('/') + 1), ":", line, " (", function, ")").substr(0, kMostBytes));
  }
  return "";
}

}  // namespace wick::detail
