// Sanitizers cannot see generated code, so tests put tensors beside pages that fault.
#pragma once

#include <ATen/ops/empty.h>
#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <span>
#include <system_error>

namespace wick::test {

/// Address space that costs no memory, and that faults on any access outside the parts that were opened.
class GuardedPages {
 public:
  explicit GuardedPages(int64_t bytes)
      : size_(round_up(bytes) + 2 * page()),
        mapping_(mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (mapping_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  }
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages() { munmap(mapping_, size_); }

  /// A tensor that begins where a guard page ends. Its storage looks like an allocator's, since wick would copy from
  /// borrowed memory. It copies small tensors too, so those need ScopedGuardPages instead.
  [[nodiscard]] at::Tensor at_start(at::IntArrayRef sizes, at::ScalarType dtype) const {
    c10::DataPtr data(address(page()), address(page()), [](void* /*unused*/) {}, c10::kCPU);
    c10::Storage storage({}, c10::multiply_integers(sizes) * at::elementSize(dtype), std::move(data),
                         c10::GetCPUAllocator(), /*resizable=*/true);
    return at::empty({0}, dtype).set_(std::move(storage), 0, sizes);
  }

  /// Allows access to the pages under a contiguous part of such a tensor, and returns that part.
  [[nodiscard]] at::Tensor open(at::Tensor part) const {
    const int64_t begin = static_cast<const char*>(part.const_data_ptr()) - address(0);
    open(begin / page() * page(), begin + static_cast<int64_t>(part.nbytes()));
    return part;
  }

  /// Allows access to everything between the two guard pages.
  [[nodiscard]] std::span<char> open_all() const {
    open(page(), size_ - page());
    return {address(page()), address(size_ - page())};
  }

  static int64_t page() { return sysconf(_SC_PAGESIZE); }

 private:
  void open(int64_t begin, int64_t end) const {
    if (mprotect(address(begin), end - begin, PROT_READ | PROT_WRITE) != 0)
      throw std::system_error(errno, std::generic_category(), "mprotect");
  }

  static int64_t round_up(int64_t bytes) { return (bytes + page() - 1) / page() * page(); }
  [[nodiscard]] char* address(int64_t offset) const { return static_cast<char*>(mapping_) + offset; }

  int64_t size_;
  void* mapping_;
};

}  // namespace wick::test
