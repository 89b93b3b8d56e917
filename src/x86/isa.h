#pragma once

#include <cstdint>
#include <string_view>

namespace wick::x86 {

enum class Isa : uint8_t { None, Avx2, Avx512 };

constexpr int lanes_of(Isa isa) { return isa == Isa::Avx512 ? 16 : 8; }

constexpr std::string_view name_of(Isa isa) {
  if (isa == Isa::None) return "none";
  return isa == Isa::Avx2 ? "avx2" : "avx512";
}

/// The best that this CPU and its operating system can run.
Isa host_isa();

}  // namespace wick::x86
