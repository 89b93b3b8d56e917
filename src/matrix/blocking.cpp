#include "matrix/blocking.h"

#include <unistd.h>

namespace wick::matrix {
namespace {

// A few microseconds of arithmetic, which is about what it takes to wake a thread and to wait for it.
constexpr double kMultiplyAddsPerShare = 1 << 19;

/// Virtual machines sometimes report nothing, or nonsense.
int64_t cache_size(int name, int64_t least, int64_t most) { return std::clamp<int64_t>(sysconf(name), least, most); }

}  // namespace

const Caches& caches() {
  static const Caches sizes{.first = cache_size(_SC_LEVEL1_DCACHE_SIZE, 32 << 10, 128 << 10),
                            .second = cache_size(_SC_LEVEL2_CACHE_SIZE, 256 << 10, 2 << 20)};
  return sizes;
}

int64_t parts_per_share(double multiply_adds, int64_t shares) {
  return std::clamp<int64_t>(shares_for(multiply_adds) / shares / 3, 1, 3);
}

int64_t shares_for(double multiply_adds) {
  return static_cast<int64_t>(std::min<double>(multiply_adds / kMultiplyAddsPerShare, INT32_MAX));
}

}  // namespace wick::matrix
