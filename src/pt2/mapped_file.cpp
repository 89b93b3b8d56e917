#include "pt2/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pt2/errors.h"

namespace wick::detail {
namespace {

constexpr size_t kMostReadBytes = 1 << 20;

void require_success(bool has_succeeded) {
  if (!has_succeeded) refuse(std::generic_category().message(errno));
}

struct stat status_of(int descriptor) {
  struct stat status{};
  require_success(fstat(descriptor, &status) == 0);
  return status;
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
MappedFile::MappedFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  require_success(descriptor_ >= 0);
  try {
    map();
  } catch (...) {
    close();
    throw;
  }
}

void MappedFile::map() {
  const mode_t mode = status_of(descriptor_).st_mode;
  if (!S_ISREG(mode)) refuse(S_ISDIR(mode) ? "it is a folder" : "it is not a regular file");
  first_stamp_ = stamp();
  const auto size = static_cast<size_t>(first_stamp_.bytes);
  if (size == 0) refuse("it is empty");
  const bool is_small = size <= kMostReadBytes;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_NORESERVE | (is_small ? MAP_ANONYMOUS : 0), is_small ? -1 : descriptor_, 0);
  require_success(start != MAP_FAILED);
  data_ = static_cast<char*>(start);
  size_ = size;
  if (!is_small) return;
  const ssize_t count = read(descriptor_, data_, size);
  require_success(count >= 0);
  if (count != first_stamp_.bytes) refuse("it changed while it was read");
  ::close(std::exchange(descriptor_, -1));
}

void MappedFile::close() {
  if (data_ != nullptr) munmap(data_, size_);
  if (descriptor_ >= 0) ::close(descriptor_);
}

MappedFile::Stamp MappedFile::stamp() const {
  constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;
  const struct stat status = status_of(descriptor_);
  return {status.st_size, static_cast<int64_t>(status.st_mtim.tv_sec * kNanosecondsPerSecond + status.st_mtim.tv_nsec)};
}

}  // namespace wick::detail
