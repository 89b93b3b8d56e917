// The zip file that torch.export.save writes. LibTorch's reader finds the records, and they stay where they are.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <c10/core/Storage.h>

#include <atomic>
#include <memory>
#include <vector>

#include "pt2/mapped_file.h"

namespace caffe2::serialize {
class PyTorchStreamReader;
}

namespace wick::detail {

class Archive {
 public:
  /// Throws Error, which says what the file is, unless it is such an archive.
  explicit Archive(const std::filesystem::path& path);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive();

  [[nodiscard]] const std::string& model_name() const { return model_name_; }
  [[nodiscard]] bool has(const std::string& name) const { return names_.contains(name); }
  /// Checks the record's checksum. The storage keeps the file mapped.
  c10::Storage read(const std::string& name, size_t most_bytes = SIZE_MAX);
  /// Throws Error if someone has overwritten what was read. Any thread may call it.
  void require_unchanged() const;

 private:
  struct Checked {
    std::string_view bytes;
    uint32_t checksum;
  };

  void find_model();
  /// A little-endian integer of the file.
  [[nodiscard]] uint32_t number_at(size_t offset, size_t bytes) const;

  std::shared_ptr<MappedFile> file_;
  std::unique_ptr<caffe2::serialize::PyTorchStreamReader> reader_;
  absl::flat_hash_set<std::string> names_;
  std::string model_name_;
  size_t bytes_left_;  // Of what all records together may hold.
  std::vector<Checked> mapped_;
  mutable std::atomic<int64_t> good_time_;  // The last at which the file was written and found whole.
};

inline std::string_view text_of(const c10::Storage& record) {
  return {static_cast<const char*>(record.data()), record.nbytes()};
}

}  // namespace wick::detail
