#include "runtime/memory.h"

#include <c10/core/impl/alloc_cpu.h>
#include <sys/mman.h>

#include <memory>
#include <utility>

namespace wick::detail {
namespace {

constexpr size_t kHugePage = 2 << 20;
constexpr size_t kPage = 4096;

/// One call costs far less than a fault for each page. Kernels older than 5.14 refuse it, which does no harm.
void populate([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  constexpr size_t kLeastBytes = 16 * kPage;
  if (std::align(kPage, kLeastBytes, start, bytes) != nullptr)
    madvise(start, bytes / kPage * kPage, MADV_POPULATE_WRITE);
#endif
}

}  // namespace

char* Memory::grow(int64_t bytes) {
  release();
  // Huge pages are filled several times as fast, and streaming through them misses the TLB far less.
  const size_t huge_bytes = bytes / kHugePage * kHugePage;
  size_t room = bytes + (huge_bytes > 0 ? kHugePage : 0);
  void* start = allocation_ = c10::alloc_cpu(room);
  if (huge_bytes > 0) madvise(std::align(kHugePage, bytes, start, room), huge_bytes, MADV_HUGEPAGE);
  populate(static_cast<char*>(start) + huge_bytes, bytes - huge_bytes);
  total_.add(bytes_ = bytes);
  return data_ = static_cast<char*>(start);
}

void Memory::release() {
  c10::free_cpu(std::exchange(allocation_, nullptr));
  total_.add(-std::exchange(bytes_, 0));
  data_ = nullptr;
}

}  // namespace wick::detail
