#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/kernel.h"
#include "x86/isa.h"

namespace wick::x86 {

struct AssembleOptions {
  Isa isa;
  bool validate = false;           // Has asmjit check every instruction.
  std::string* listing = nullptr;  // Receives the assembly.
};

/// Machine code that can run at any address.
std::vector<uint8_t> assemble(const ir::Kernel& kernel, const AssembleOptions& options);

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

}  // namespace wick::x86
