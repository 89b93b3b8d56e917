#include "error.h"

#include <absl/strings/ascii.h>
#include <c10/util/Exception.h>

#include <algorithm>

namespace wick_bench {

std::string cause_of(const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  std::string_view text =
      absl::StripAsciiWhitespace(torch_error ? torch_error->what_without_backtrace() : error.what());
  // The interpreter puts the cause after the last line of its traceback.
  if (const size_t at = text.rfind("Error: ");
      text.starts_with("The following operation failed") && at != std::string_view::npos) {
    text.remove_prefix(text.rfind('\n', at) + 1);
  }
  constexpr size_t kMostBytes = 400;
  return std::string(text.substr(0, std::min(text.find('\n'), kMostBytes)));
}

}  // namespace wick_bench
