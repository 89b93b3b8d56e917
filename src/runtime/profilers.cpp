#include "runtime/profilers.h"

#include <ATen/record_function.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <unistd.h>

namespace wick::detail {
namespace {

constexpr std::string_view kPrefix = "wick::";

}  // namespace

void run_as_torch_event(std::string_view kernel_name, absl::FunctionRef<void()> work) {
  const std::string name = absl::StrCat(kPrefix, kernel_name);
  at::RecordFunction event(at::RecordScope::FUNCTION);
  event.before(std::string_view(name), c10::ArrayRef<const c10::IValue>());
  work();
}

bool add_to_perf_map(const Code& code, std::string_view kernel_name) {
  // Anyone can put a link in /tmp. One write in append mode keeps a line whole among threads and other JITs.
  const std::string path = absl::StrCat("/tmp/perf-", getpid(), ".map");
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return false;
  const std::string line =
      absl::StrCat(absl::Hex(code.start()), " ", absl::Hex(code.mapped_bytes()), " ", kPrefix, kernel_name, "\n");
  const bool is_written = write(file, line.data(), line.size()) == std::ssize(line);
  return close(file) == 0 && is_written;
}

}  // namespace wick::detail
