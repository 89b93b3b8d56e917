// One block of a product, and the ways to take tiles over it.
#pragma once

#include "matrix/packing.h"

namespace wick::matrix {

/// Memory that tiles fetch into the cache as they work.
struct Upcoming {
  const char* data = nullptr;
  int64_t bytes = 0;
};

inline void repeat(Tile tile, TileArguments& arguments, int64_t times) {
  arguments.repeats = times;
  if (times > 0) tile(&arguments);
}

struct Pass {
  [[nodiscard]] TileArguments arguments_for(int64_t column, Interval depth) const {
    TileArguments arguments = common;
    arguments.left_offset = depth.first * arguments.left_step;
    arguments.sums += (column - columns.first) * sums_across;
    arguments.adds_to_sums = depth.first;
    arguments.depth = depth.count();
    return arguments;
  }
  /// What a wide tile covers.
  [[nodiscard]] int64_t wide_columns() const { return tiles.panels_for(rows) * tiles.target.panel_columns(); }
  /// Runs outer tiles down all rows of one panel, which has so many columns.
  void run_down(const Tiles& used, TileArguments arguments, int64_t panel_columns, Upcoming upcoming) const;

  const Tiles& tiles;  // For the right operand where it lies.
  int64_t rows;
  const Right& right;
  Interval columns;
  int64_t width;  // Of a panel.
  TileArguments common;
  bool is_whole_tile = false;  // The whole product is one tile, so that no division of the work changes that tile.
  int64_t sums_across = 1;     // From column to column. Only dot tiles can take another step.
};

/// How the depth is cut.
struct Pieces {
  int64_t depth;
  int64_t slab_depth;  // 0 unless the right operand is packed in slabs.
  float* room;         // For what is packed on the way.
};

/// Outer tiles, one piece of a panel at a time. It serves any operands.
void run_pieces(const Pass& pass, Pieces pieces, int64_t depth, bool is_in_place);
/// For few rows, and a right operand whose columns are contiguous.
void run_dots(const Pass& pass, int64_t depth);
/// For few rows, and a large right operand whose rows are contiguous. It leaves the pass its last, partial panel.
void stream_rows(Pass& pass, int64_t depth);
/// For few columns, and a left operand whose rows are contiguous and evenly spaced: run_dots() on the transposed
/// product. It copies the right operand to `room`, unless its columns are contiguous.
void run_dots_down(const Pass& pass, int64_t depth, float* room);
/// For codings with groups. A left row has so many words.
void run_integers(const Pass& pass, const ir::WeightFormat& format, int64_t words);
/// For a format that has scales. `room` holds room_for_nibbles() floats.
void run_scaled_nibbles(const Pass& pass, const ir::WeightFormat& format, int64_t all_rows, float* room);
int64_t room_for_nibbles(const ir::WeightFormat& format);
void run_depthwise(const Pass& pass);
/// Where each row of a planar convolution's right operand begins, in bytes.
void list_taps(const Product& product, int64_t* offsets);
void run_planar(const Pass& pass, const int64_t* offsets, int64_t depth);

}  // namespace wick::matrix
