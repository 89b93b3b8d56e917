#pragma once

#include <filesystem>
#include <string_view>

namespace wick::detail {

/// A file in memory. Writing that memory never changes the file.
class MappedFile {
 public:
  /// What shows that someone has written the file. Renaming another over it does not change this.
  struct Stamp {
    int64_t bytes;
    int64_t nanoseconds;

    bool operator==(const Stamp&) const = default;
  };

  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { close(); }

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::string_view bytes() const { return {data_, size_}; }
  /// A small file is read instead, and then nothing that happens to it matters.
  [[nodiscard]] bool follows_file() const { return descriptor_ >= 0; }
  [[nodiscard]] Stamp stamp() const;
  [[nodiscard]] Stamp first_stamp() const { return first_stamp_; }

 private:
  void map();
  void close();

  int descriptor_;
  char* data_ = nullptr;
  size_t size_ = 0;
  Stamp first_stamp_{};
};

}  // namespace wick::detail
