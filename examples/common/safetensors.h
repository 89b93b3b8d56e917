#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace common {

using Shape = std::vector<int64_t>;

/// A safetensors file: the header's length in 8 bytes, a JSON header that locates each tensor, then their data.
class Safetensors {
 public:
  struct Entry {
    std::string dtype;
    Shape shape;
    int64_t begin = 0;  ///< Bytes from the end of the header.
    int64_t end = 0;
  };

  /// Reads the header, and checks that it agrees with the file's size.
  explicit Safetensors(std::filesystem::path path);

  [[nodiscard]] bool contains(const std::string& name) const { return entries_.contains(name); }

  /// Throws unless the file holds an F32 or BF16 tensor of this name and shape.
  void expect(const std::string& name, const Shape& shape) const;

  /// Copies that tensor into `values`, which has room for exactly its elements. They must all be finite.
  void read(const std::string& name, const Shape& shape, std::span<float> values);

 private:
  void read_bytes(int64_t offset, void* bytes, int64_t count);
  std::string read_header(int64_t file_size);
  void check_layout(int64_t data_size) const;
  [[noreturn]] void reject(const std::string& name, const std::string& cause) const;

  std::filesystem::path path_;
  std::ifstream file_;
  int64_t data_start_ = 0;
  std::map<std::string, Entry> entries_;
};

}  // namespace common
