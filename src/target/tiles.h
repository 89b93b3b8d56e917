// The micro-kernels under every product, attention and convolution. Each keeps a tile of sums in registers while it
// walks the depth. They know nothing of any model's sizes, so the process generates them once.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "target/code.h"
#include "target/coding.h"
#include "target/target.h"

namespace wick {

/// Steps are in bytes. A tile leaves `rows`, `right`, `sums` and `prefetch` where the next tile would begin.
struct TileArguments {
  /// The left operand as a table of pointers, with one for each tap and row. A convolution's windows are then read
  /// where they lie, and a plain matrix has one tap.
  const float* const* rows = nullptr;
  int64_t rows_tap_step = 0;
  int64_t left_offset = 0;  // Added to each of those pointers.
  int64_t left_step = 0;
  int64_t left_bytes = 0;  // For an integer tile, those of a row.

  const char* right = nullptr;
  int64_t right_step = 0;
  int64_t right_tap_step = 0;
  int64_t right_panel_step = 0;            // For a dot tile, from each of its columns to the next.
  const int64_t* right_offsets = nullptr;  // For a listed tile, where each row begins.

  const char* scales = nullptr;  // For a scaled tile.
  int64_t scales_step = 0;       // From group to group.

  float* sums = nullptr;
  int64_t sums_step = 0;
  int64_t sums_column_step = 0;  // Of a dot tile, between its columns, or a streaming one's panels...
  int64_t sums_repeat_step = 0;  // ...and between its repeats.
  int64_t adds_to_sums = 0;

  int64_t depth = 0;  // Of each tap, or for an integer or a scaled tile of each group.
  int64_t taps = 1;
  int64_t repeats = 0;  // Outer tiles lie one below the other, and the rest side by side.

  const char* prefetch = nullptr;
  int64_t prefetch_step = 0;
};

using Tile = void (*)(TileArguments*);

/// Those for one coding. Each table is indexed by a tile's rows less one.
struct Tiles {
  static constexpr int kMostRows = 6;
  static constexpr int kMostVectors = 4;
  static constexpr int kMostPanels = 4;  // That a tile has the registers to address.
  static constexpr int kDotRows = 3;
  static constexpr int kDotColumns = 4;
  static constexpr int kMostDeepSums = 4;
  static constexpr int kScaledVectors = 4;
  static constexpr int kUnroll = 4;  // The steps of the depth in one round.

  /// The panels that a tile takes at once when it has too few rows to keep the multipliers busy with one.
  [[nodiscard]] int panels_for(int64_t rows) const {
    if (rows == 1) return std::min(kMostPanels, 8 / target.tile.vectors);
    return rows <= target.tile.rows / 2 ? 2 : 1;
  }
  /// One core reads memory fastest as about four streams.
  [[nodiscard]] int streams_for(int64_t rows) const {
    return static_cast<int>(std::min<int64_t>(kMostPanels, integer_rows / rows));
  }
  /// Two tiles can then fetch a whole panel.
  [[nodiscard]] int prefetches_per_round() const {
    return std::max(1, static_cast<int>(kUnroll * target.panel_columns() * unit_bytes(coding) / 64 / 2));
  }
  /// For what is left of the right operand once it has been packed on the way, which widens it.
  [[nodiscard]] const Tiles& for_pieces() const { return widened != nullptr ? *widened : *this; }

  Target target;
  Coding coding = Coding::F32;
  const Tiles* widened = nullptr;
  std::unique_ptr<Code> code{};
  /// sums[row, column] = the sum of left[row, step] * right[step, column]. Then by vectors of columns less one, and by
  /// whether it is dense: whether its left steps by one element and its right by one panel's width.
  std::array<std::array<std::array<Tile, 2>, kMostVectors>, kMostRows> outer{};
  /// The same for up to kMostDeepSums vectors of sums, each of which would wait for its last step. So it has several
  /// sets.
  std::array<std::array<Tile, kMostVectors>, kMostRows> deep{};
  /// The same for panels_for(rows) panels.
  std::array<Tile, kMostRows> wide{};
  /// The same for a right operand whose rows lie anywhere, as the taps in an image do. One takes one panel's columns,
  /// and the other panels_for(rows) times as many.
  std::array<std::array<Tile, 2>, kMostRows> listed{};
  /// For operands that are both contiguous along the depth, with one tap. One has a single column, and the other
  /// kDotColumns, which may lie far apart. Each repeat takes the columns that follow them, `right_step` further on.
  std::array<std::array<Tile, 2>, kDotRows> dot{};
  /// sums[row, column] = the sum over the taps of left[row, tap, column] * right[tap, column], for one or two vectors.
  std::array<std::array<Tile, 2>, kMostRows> depthwise{};
  /// For codings with groups, which have no other tiles. Then by vectors less one, which make a whole panel. Each time
  /// that it has read a cache line of the panel, it fetches `prefetch` and moves that on.
  std::array<std::array<Tile, kMostVectors>, kMostRows> integer{};
  /// The same for streams_for(rows) whole panels, which may lie far apart. Each repeat takes the panels that follow.
  std::array<Tile, kMostRows> streaming{};
  int integer_rows = 0;  // The most that leave it enough registers.
  /// For nibbles with scales of this coding. Its `taps` are groups. It is indexed by the rows themselves, and the one
  /// with none writes the weights to `sums`, a row for each step.
  std::array<Tile, kMostRows> scaled{};
  int scaled_rows = 0;
};

}  // namespace wick
