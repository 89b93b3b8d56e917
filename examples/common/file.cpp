#include "file.h"

#include <array>
#include <cerrno>
#include <system_error>

namespace common {
namespace {

std::string last_os_error() { return std::generic_category().message(errno); }

}  // namespace

std::ifstream open_input(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw FileError(path, "is a folder, not a file");
  std::ifstream in(path, std::ios::binary);
  if (!in) throw FileError(path, "cannot open: " + last_os_error());
  return in;
}

std::ofstream open_output(const std::filesystem::path& path) {
  std::ofstream out(path, std::ios::binary);
  if (!out) throw FileError(path, "cannot write: " + last_os_error());
  return out;
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream in = open_input(path);
  std::string bytes;
  std::array<char, 16384> chunk{};
  while (in) {
    in.read(chunk.data(), chunk.size());
    bytes.append(chunk.data(), static_cast<size_t>(in.gcount()));
  }
  if (in.bad()) throw FileError(path, "cannot read: " + last_os_error());
  return bytes;
}

}  // namespace common
