#include "target/code.h"

#include <asmjit/core.h>

#include <cstring>
#include <stdexcept>

namespace wick {

using asmjit::VirtMem::MemoryFlags;

Code::Code(std::span<const uint8_t> bytes)
    : mapped_bytes_(asmjit::Support::alignUp(bytes.size(), asmjit::VirtMem::info().pageSize)) {
  if (asmjit::VirtMem::alloc(&pages_, mapped_bytes_, MemoryFlags::kAccessRW) != asmjit::kErrorOk)
    throw std::bad_alloc();
  std::memcpy(pages_, bytes.data(), bytes.size());
  if (asmjit::VirtMem::protect(pages_, mapped_bytes_, MemoryFlags::kAccessRX) != asmjit::kErrorOk) {
    asmjit::VirtMem::release(pages_, mapped_bytes_);
    throw std::runtime_error("the system denied executable memory");
  }
}

Code::~Code() { asmjit::VirtMem::release(pages_, mapped_bytes_); }

}  // namespace wick
