#include "progress.h"

#include <absl/strings/str_format.h>

#include <ostream>

namespace wick_bench {
namespace {

constexpr int kWidth = 30;
constexpr std::string_view kClearLine = "\r\x1b[K";

}  // namespace

Progress::~Progress() {
  if (!line_.empty()) *terminal_ << kClearLine << std::flush;
}

void Progress::show(std::string_view stage, int64_t done, int64_t total) {
  if (terminal_ == nullptr) return;
  const std::string bar(kWidth * done / total, '#');
  const std::string line = absl::StrFormat("%-10s [%-*s] %3d%%", stage, kWidth, bar, 100 * done / total);
  if (line == line_) return;  // Writing between every two calls would disturb short ones.
  line_ = line;
  *terminal_ << kClearLine << line << std::flush;
}

}  // namespace wick_bench
