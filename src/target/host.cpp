#include <cpuinfo.h>

#include "target/target.h"

namespace wick {
namespace {

Isa host_isa() {
  if (!cpuinfo_has_x86_avx2() || !cpuinfo_has_x86_fma3() || !cpuinfo_has_x86_f16c()) return Isa::None;
  const bool has_avx512 = cpuinfo_has_x86_avx512f() && cpuinfo_has_x86_avx512bw() && cpuinfo_has_x86_avx512dq() &&
                          cpuinfo_has_x86_avx512vl();
  return has_avx512 ? Isa::Avx512 : Isa::Avx2;
}

/// Virtual machines sometimes report nothing, or nonsense.
int64_t cache_bytes(const cpuinfo_cache* cache, int64_t least, int64_t most) {
  return cache == nullptr ? least : std::clamp<int64_t>(cache->size, least, most);
}

}  // namespace

Target host_target() {
  if (!cpuinfo_initialize()) return {};
  return Target::of(host_isa(), {.first = cache_bytes(cpuinfo_get_l1d_cache(0), Caches().first, 128 << 10),
                                 .second = cache_bytes(cpuinfo_get_l2_cache(0), Caches().second, 2 << 20)});
}

}  // namespace wick
