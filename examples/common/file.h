#pragma once

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

namespace common {

/// A file is missing, damaged or unsuitable. The message reads "path: cause".
class FileError : public std::runtime_error {
 public:
  FileError(const std::filesystem::path& path, const std::string& cause)
      : std::runtime_error(path.string() + ": " + cause) {}
};

std::ifstream open_input(const std::filesystem::path& path);
std::ofstream open_output(const std::filesystem::path& path);

/// The bytes of a file or a pipe.
std::string read_file(const std::filesystem::path& path);

}  // namespace common
