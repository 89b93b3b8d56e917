// The micro-kernels under every product, attention and convolution. Each keeps a tile of sums in registers while it
// walks the depth. They know nothing of any model's sizes, so the process generates them once.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "x86/code.h"
#include "x86/isa.h"

namespace wick::x86 {

/// Steps are in bytes. A tile leaves `rows`, `right`, `sums` and `prefetch` where the next tile would begin.
struct TileArguments {
  /// The left operand as a table of pointers, with one for each tap and row. A convolution's windows are then read
  /// where they lie, and a plain matrix has one tap.
  const float* const* rows = nullptr;
  int64_t rows_tap_step = 0;
  int64_t left_offset = 0;  // Added to each of those pointers.
  int64_t left_step = 0;

  const float* right = nullptr;
  int64_t right_step = 0;
  int64_t right_tap_step = 0;
  int64_t right_panel_step = 0;  // For a dot tile, from each of its columns to the next.

  float* sums = nullptr;
  int64_t sums_step = 0;
  int64_t sums_column_step = 0;  // Of a dot tile.
  int64_t adds_to_sums = 0;

  int64_t depth = 0;  // Of each tap.
  int64_t taps = 1;
  int64_t repeats = 0;  // Outer tiles lie one below the other, and the rest side by side.

  const char* prefetch = nullptr;
  int64_t prefetch_step = 0;
};

using Tile = void (*)(TileArguments*);

constexpr int kTileRows = 6;
constexpr int kDotRows = 3;
constexpr int kDotColumns = 4;
constexpr int kDepthwiseLanes = 8;
constexpr int kTileUnroll = 4;

/// The vectors side by side in a panel, which is the stretch of the right operand's columns that one tile covers.
constexpr int panel_vectors(int lanes) { return lanes == 16 ? 4 : 2; }
/// The panels that a tile takes at once when it has too few rows to keep the multipliers busy with one.
constexpr int panels_for(int rows, int lanes) {
  if (rows == 1) return 8 / panel_vectors(lanes);
  return rows <= kTileRows / 2 ? 2 : 1;
}
/// In each round of kTileUnroll steps. Two tiles can then fetch a whole panel.
constexpr int prefetches_per_round(int lanes) { return kTileUnroll * panel_vectors(lanes) * lanes / 16 / 2; }

class Tiles {
 public:
  /// Throws std::runtime_error if the system denies executable memory.
  static const Tiles& for_isa(Isa isa);
  explicit Tiles(Isa isa);

  [[nodiscard]] int lanes() const { return lanes_; }
  [[nodiscard]] const Code& code() const { return *code_; }
  /// sums[row, column] = the sum of left[row, step] * right[step, column], for whole vectors of columns. A tile is
  /// dense if its left steps by one element and its right by one panel's width.
  [[nodiscard]] Tile outer(int rows, int vectors, bool is_dense) const {
    return outer_[rows - 1][vectors - 1][is_dense ? 1 : 0];
  }
  /// The same for panels_for(rows) panels.
  [[nodiscard]] Tile wide(int rows) const { return wide_[rows - 1]; }
  /// For operands that are both contiguous along the depth, with one tap. `columns` is 1 or kDotColumns, and they may
  /// lie far apart. Each repeat takes the columns that follow them, `right_step` further on.
  [[nodiscard]] Tile dot(int rows, int columns) const { return dot_[rows - 1][columns == 1 ? 0 : 1]; }
  /// sums[row, column] = the sum over the taps of left[row, tap, column] * right[tap, column], for one or two vectors.
  [[nodiscard]] Tile depthwise(int rows, int vectors) const { return depthwise_[rows - 1][vectors - 1]; }

 private:
  int lanes_;
  std::unique_ptr<Code> code_;
  std::array<std::array<std::array<Tile, 2>, panel_vectors(16)>, kTileRows> outer_{};
  std::array<Tile, kTileRows> wide_{};
  std::array<std::array<Tile, 2>, kDotRows> dot_{};
  std::array<std::array<Tile, 2>, kTileRows> depthwise_{};
};

}  // namespace wick::x86
