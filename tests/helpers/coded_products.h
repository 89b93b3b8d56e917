// What the tests of products in each coding share.
#pragma once

#include <bit>
#include <vector>

#include "target/target.h"

namespace wick::test {

inline std::vector<Target> runnable_targets() {
  std::vector<Target> targets;
  for (const Isa isa : {Isa::Avx2, Isa::Avx512}) {
    const Target host = host_target(isa);
    if (host.isa != isa) continue;
    targets.insert(targets.end(), {host, Target::of(isa, {4 << 10, 16 << 10})});
  }
  // The tiles of AVX-VNNI, in the other encoding of the same instruction.
  if (host_target().extensions.byte_dots == ByteDots::Evex)
    targets.push_back(Target::of(Isa::Avx2, {}, {ByteDots::Evex}));
  return targets;
}

/// Of a value that a plain coding holds exactly. One for f16 must be zero or normal.
inline uint32_t bits_in(Coding coding, float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  switch (coding) {
    case Coding::BF16: return bits >> 16;
    case Coding::F16: return (bits >> 16 & 0x8000) | (value == 0 ? 0 : ((bits & 0x7FFFFFFF) >> 13) - (112 << 10));
    case Coding::I8: return static_cast<uint32_t>(static_cast<int>(value));
    default: return bits;
  }
}

}  // namespace wick::test
