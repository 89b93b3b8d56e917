#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace wick {

/// A kernel in pages of its own, which are never writable and executable at once, and which a fork does not share.
class Code {
 public:
  /// Throws std::runtime_error if the system denies executable memory.
  explicit Code(std::span<const uint8_t> bytes);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code();

  void operator()(const int64_t* arguments) const { reinterpret_cast<void (*)(const int64_t*)>(pages_)(arguments); }
  [[nodiscard]] char* start() const { return static_cast<char*>(pages_); }
  [[nodiscard]] size_t mapped_bytes() const { return mapped_bytes_; }

 private:
  void* pages_ = nullptr;
  size_t mapped_bytes_;
};

}  // namespace wick
