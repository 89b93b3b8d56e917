#include "watch/mirror.h"

#include <absl/hash/hash.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <sys/mman.h>

#include <cstring>

#include "watch/footprint.h"

namespace wick::detail {

int64_t Mirror::fill(const char* source, int64_t begin, int64_t end) {
  if (is_whole_) return 0;
  const auto skew = static_cast<int64_t>(reinterpret_cast<uintptr_t>(source) % kPageBytes);
  begin = std::max<int64_t>((begin + skew) / kPageBytes * kPageBytes - skew, 0);
  end = std::min((end + skew + kPageBytes - 1) / kPageBytes * kPageBytes - skew, bytes_);

  int64_t copied = 0;
  int64_t next = begin;
  const auto copy_up_to = [&](int64_t stop) {
    if (stop <= next) return;
    std::memcpy(data_ + next, source + next, stop - next);
    copied += stop - next;
  };
  for (auto part = begin_by_end_.lower_bound(begin); part != begin_by_end_.end() && part->second <= end;
       part = begin_by_end_.erase(part)) {
    copy_up_to(part->second);
    next = part->first;
    begin = std::min(begin, part->second);
  }
  copy_up_to(end);
  end = std::max(end, next);
  is_whole_ = begin == 0 && end == bytes_;
  if (!is_whole_) begin_by_end_.emplace(end, begin);
  return copied;
}

bool Mirror::matches(const char* source, int64_t begin, int64_t end) const {
  const auto is_same = [&](int64_t from, int64_t to) {
    return std::memcmp(data_ + from, source + from, to - from) == 0;
  };
  if (is_whole_) return is_same(begin, end);
  for (auto part = begin_by_end_.upper_bound(begin); part != begin_by_end_.end() && part->second < end; ++part) {
    if (!is_same(std::max(begin, part->second), std::min(end, part->first))) return false;
  }
  return true;
}

size_t Mirror::digest(const char* source) const {
  if (is_whole_) return absl::HashOf(std::string_view(source, bytes_));
  size_t all = 0;
  for (const auto& [end, begin] : begin_by_end_) all = absl::HashOf(all, std::string_view(source + begin, end - begin));
  return all;
}

void MirrorStore::Unmap::operator()(void* start) const { munmap(start, bytes); }

// Untouched pages cost nothing.
void* MirrorStore::allocate(int64_t bytes) {
  constexpr int64_t kBlockBytes = 1 << 20;
  constexpr int64_t kMostAllocatedBytes = 32 << 20;
  constexpr auto kAlignment = static_cast<int64_t>(c10::gAlignment);
  if (bytes > kMostAllocatedBytes) {
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? nullptr : mappings_.emplace_back(start, Unmap{static_cast<size_t>(bytes)}).get();
  }
  c10::Allocator* allocator = c10::GetCPUAllocator();
  // A program's own allocator may count, place or fence each tensor, so it gets to see each of these.
  if (bytes > kBlockBytes - used_ || allocator != c10::GetDefaultCPUAllocator())
    return allocations_.emplace_back(allocator->allocate(bytes)).get();
  if (!block_) block_ = allocator->allocate(kBlockBytes);
  const int64_t end = used_ + (bytes + kAlignment - 1) / kAlignment * kAlignment;
  return static_cast<char*>(block_.get()) + std::exchange(used_, end);
}

Mirror MirrorStore::add(int64_t bytes) {
  try {
    return {static_cast<char*>(allocate(bytes)), bytes};
  } catch (const std::exception&) {
    return {};
  }
}

void MirrorStore::clear() {
  used_ = 0;
  allocations_.clear();
  mappings_.clear();
}

}  // namespace wick::detail
