#include "x86/isa.h"

#include <asmjit/core.h>

namespace wick::x86 {

Isa host_isa() {
#ifdef __x86_64__
  const asmjit::CpuFeatures::X86& cpu = asmjit::CpuInfo::host().features().x86();
  if (!cpu.hasAVX2() || !cpu.hasFMA() || !cpu.hasF16C()) return Isa::None;
  const bool has_avx512 = cpu.hasAVX512_F() && cpu.hasAVX512_BW() && cpu.hasAVX512_DQ() && cpu.hasAVX512_VL();
  return has_avx512 ? Isa::Avx512 : Isa::Avx2;
#else
  return Isa::None;
#endif
}

}  // namespace wick::x86
