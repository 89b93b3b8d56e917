#include "guarded_allocator.h"

#include <bit>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "guarded_pages.h"

namespace wick::test {
namespace {

constexpr int kPattern = 0x5B;

/// Mapping is slow, so regions are used again.
class GuardedAllocator final : public c10::Allocator {
 public:
  static GuardedAllocator& instance() {
    static auto* const allocator = new GuardedAllocator;  // Tensors may outlive static objects.
    return *allocator;
  }

  c10::DataPtr allocate(size_t bytes) override {
    if (std::cmp_greater_equal(bytes, kLeastSparseBytes)) return map_sparse(bytes);
    void* block = bytes == 0 ? nullptr : std::memset(lend(bytes), kPattern, bytes);
    return {block, block, take_back, c10::kCPU};
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return take_back; }
  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }

  bool guards_the_start = false;

 private:
  using Region = std::span<char>;

  c10::DataPtr map_sparse(size_t bytes) {
    auto pages = std::make_unique<GuardedPages>(bytes);
    const Region region = pages->open_all();
    madvise(region.data(), region.size(), MADV_NOHUGEPAGE);
    void* block = (guards_the_start ? region : region.last(bytes)).data();
    const std::scoped_lock lock(mutex_);
    sparse_[block] = std::move(pages);
    return {block, block, take_back, c10::kCPU};
  }

  char* lend(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const size_t capacity = std::bit_ceil(std::max<size_t>(bytes, GuardedPages::page()));
    std::vector<Region>& free = free_[capacity];
    if (free.empty()) free.push_back(mappings_.emplace_back(capacity).open_all());
    char* block = (guards_the_start ? free.back() : free.back().last(bytes)).data();
    lent_[block] = free.back();
    free.pop_back();
    return block;
  }

  static void take_back(void* block) {
    if (block == nullptr) return;
    GuardedAllocator& self = instance();
    const std::scoped_lock lock(self.mutex_);
    if (self.sparse_.erase(block) != 0) return;
    const Region region = self.lent_.extract(block).mapped();
    self.free_[region.size()].push_back(region);
  }

  std::mutex mutex_;
  std::deque<GuardedPages> mappings_;
  std::unordered_map<size_t, std::vector<Region>> free_;  // By size.
  std::unordered_map<void*, Region> lent_;
  std::unordered_map<void*, std::unique_ptr<GuardedPages>> sparse_;
};

}  // namespace

void install_guarded_allocator() { c10::SetCPUAllocator(&GuardedAllocator::instance(), /*priority=*/UINT8_MAX); }

void guard_the_start(bool at_start) { GuardedAllocator::instance().guards_the_start = at_start; }

}  // namespace wick::test
