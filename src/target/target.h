// The machine that code is made for. Nothing else asks the CPU, so a test can make one up.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <string_view>

#include "target/coding.h"

namespace wick {

/// A level of features, each of which includes those before it.
enum class Isa : uint8_t { None, Avx2, Avx512 };

constexpr std::string_view name_of(Isa isa) {
  if (isa == Isa::None) return "none";
  return isa == Isa::Avx2 ? "avx2" : "avx512";
}

/// The f32 values in a vector.
constexpr int lanes_of(Isa isa) { return isa == Isa::Avx512 ? 16 : 8; }

/// The form of vpdpbusd, which adds four products of bytes to each lane, if there is one.
enum class ByteDots : uint8_t { None, Vex, Evex };

/// Instructions for products that a level may lack.
struct Extensions {
  ByteDots byte_dots = ByteDots::None;
  bool has_bf16_dots = false;

  auto operator<=>(const Extensions&) const = default;
};

/// The data caches of one core, in bytes.
struct Caches {
  int64_t first = 32 << 10;
  int64_t second = 256 << 10;

  auto operator<=>(const Caches&) const = default;
};

/// The block of sums that a product keeps in registers.
struct TileShape {
  int rows = 6;
  int vectors = 2;  // Side by side. They make one panel of the right operand.
  int depthwise_lanes = 8;

  auto operator<=>(const TileShape&) const = default;
};

struct Target {
  /// With the tile that fills the registers.
  static constexpr Target of(Isa isa, Caches caches = {}, Extensions extensions = {}) {
    return {isa, caches, {.vectors = isa == Isa::Avx512 ? 4 : 2}, extensions};
  }

  [[nodiscard]] constexpr int lanes() const { return lanes_of(isa); }
  [[nodiscard]] constexpr int64_t panel_columns() const { return int64_t{tile.vectors} * lanes(); }
  /// For a right operand with so many columns. A narrow one has a narrow panel.
  [[nodiscard]] constexpr int64_t panel_columns(int64_t columns) const {
    return std::min((columns + lanes() - 1) & -int64_t{lanes()}, panel_columns());
  }
  [[nodiscard]] constexpr bool has_byte_dots() const { return extensions.byte_dots != ByteDots::None; }
  /// Without byte dots, widening each pair of products takes as long as making it.
  [[nodiscard]] constexpr bool has_short_sums(Coding coding) const {
    return !has_byte_dots() && (coding == Coding::ShortBytes || coding == Coding::Nibbles);
  }
  /// Without byte dots, two products with an unsigned byte are added with saturation, and must fit in 16 bits.
  [[nodiscard]] constexpr ByteRange left_range(Coding coding) const {
    return has_byte_dots() ? ByteRange{} : ByteRange{64, has_short_sums(coding) ? kLongestRow : 0};
  }
  [[nodiscard]] constexpr ByteRange weight_range() const { return {.longest = has_byte_dots() ? 0 : kLongestWeights}; }

  auto operator<=>(const Target&) const = default;

  Isa isa = Isa::None;
  Caches caches;
  TileShape tile;
  Extensions extensions{};
};

/// The best that this CPU and its operating system can run, up to a level.
Target host_target(Isa most = Isa::Avx512);
/// Whether this CPU has matrix units for bf16. wick generates no code for them, but LibTorch uses them.
bool host_has_amx();

}  // namespace wick
