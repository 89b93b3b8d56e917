#include "guard_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <mutex>
#include <new>
#include <unordered_map>
#include <vector>

namespace wick::fuzz {
namespace {

constexpr int kPattern = 0x5B;

struct Region {
  char* start;
  size_t bytes;
};

/// Mapping is slow, so regions are used again.
struct Pool {
  std::mutex mutex;
  std::unordered_map<size_t, std::vector<char*>> free;  // By size.
  std::unordered_map<void*, Region> lent;
  size_t page = sysconf(_SC_PAGESIZE);
  bool guards_the_start = false;
};

Pool& the_pool() {
  static auto* const pool = new Pool;  // Tensors may outlive static objects.
  return *pool;
}

char* map_between_guards(size_t bytes, size_t page) {
  void* all = mmap(nullptr, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED) throw std::bad_alloc();
  char* start = static_cast<char*>(all) + page;
  if (mprotect(start, bytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  return start;
}

}  // namespace

void guard_the_start(bool at_start) { the_pool().guards_the_start = at_start; }

void* allocate_guarded(size_t bytes) {
  if (bytes == 0) return nullptr;
  Pool& pool = the_pool();
  const std::scoped_lock lock(pool.mutex);
  const size_t capacity = std::bit_ceil(std::max(bytes, pool.page));
  std::vector<char*>& free = pool.free[capacity];
  if (free.empty()) free.push_back(map_between_guards(capacity, pool.page));
  char* block = free.back() + (pool.guards_the_start ? 0 : capacity - bytes);
  pool.lent[block] = {free.back(), capacity};
  free.pop_back();
  return std::memset(block, kPattern, bytes);
}

void free_guarded(void* block) {
  if (block == nullptr) return;
  Pool& pool = the_pool();
  const std::scoped_lock lock(pool.mutex);
  const Region region = pool.lent.extract(block).mapped();
  pool.free[region.bytes].push_back(region.start);
}

}  // namespace wick::fuzz
