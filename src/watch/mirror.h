#pragma once

#include <absl/container/btree_map.h>
#include <c10/core/Allocator.h>

#include <vector>

namespace wick::detail {

/// A second address for an input. It has room for all of it, and holds the parts that were read, as they were then.
class Mirror {
 public:
  Mirror() = default;
  Mirror(char* data, int64_t bytes) : data_(data), bytes_(bytes) {}

  explicit operator bool() const { return data_ != nullptr; }
  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] int64_t bytes() const { return bytes_; }
  [[nodiscard]] bool is_whole() const { return is_whole_; }

  /// Copies what it lacks of the pages under a stretch, and returns how many bytes that was.
  int64_t fill(const char* source, int64_t begin, int64_t end);
  /// Whether the source is unchanged in what it holds of a stretch.
  [[nodiscard]] bool matches(const char* source, int64_t begin, int64_t end) const;
  /// Of the source, in the parts that it holds.
  [[nodiscard]] size_t digest(const char* source) const;

 private:
  char* data_ = nullptr;
  int64_t bytes_ = 0;
  bool is_whole_ = false;
  absl::btree_map<int64_t, int64_t> begin_by_end_;  // Of the parts that it holds, unless it is whole.
};

/// The memory of a tape's mirrors.
class MirrorStore {
 public:
  /// An empty one, or none if there is no memory.
  Mirror add(int64_t bytes);
  void clear();

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* start) const;
  };

  void* allocate(int64_t bytes);

  c10::DataPtr block_;  // For small ones. It is kept from one call to the next.
  int64_t used_ = 0;
  std::vector<c10::DataPtr> allocations_;
  std::vector<std::unique_ptr<void, Unmap>> mappings_;
};

}  // namespace wick::detail
