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

Extensions host_extensions(Isa isa) {
  if (isa != Isa::Avx512) return {.byte_dots = cpuinfo_has_x86_avxvnni() ? ByteDots::Vex : ByteDots::None};
  return {.byte_dots = cpuinfo_has_x86_avx512vnni() ? ByteDots::Evex : ByteDots::None,
          .has_bf16_dots = cpuinfo_has_x86_avx512bf16()};
}

}  // namespace

Target host_target(Isa most) {
  if (!cpuinfo_initialize()) return {};
  const Isa isa = std::min(host_isa(), most);
  const Caches caches{.first = cache_bytes(cpuinfo_get_l1d_cache(0), Caches().first, 128 << 10),
                      .second = cache_bytes(cpuinfo_get_l2_cache(0), Caches().second, 2 << 20)};
  return Target::of(isa, caches, host_extensions(isa));
}

bool host_has_amx() { return cpuinfo_initialize() && cpuinfo_has_x86_amx_bf16(); }

}  // namespace wick
