#pragma once

#include "matrix/packing.h"
#include "matrix/rows.h"

namespace wick::matrix {

/// Memory that tiles fetch into the cache as they work.
struct Upcoming {
  const float* data = nullptr;
  int64_t elements = 0;
};

/// Runs tiles down `rows` rows of one panel.
void run_tiles(const x86::Tiles& tiles, x86::TileArguments arguments, int64_t rows, int64_t columns,
               Upcoming upcoming = {});

/// The most steps of the depth to take at once, so that a piece of a panel stays in the first cache.
int64_t most_depth(int lanes);

/// Computes blocks of a product on one thread.
class Multiplier {
 public:
  /// With `gets_panels`, every right operand that it is given must be packed.
  Multiplier(const Product& product, bool gets_panels, const x86::Tiles& tiles, Scratch& scratch);

  /// Writes whole vectors, so `sums` must have room up to the end of the last. `columns` begin with a panel. Of the
  /// depth it takes the first `depth` steps.
  void run(const Rows& rows, const Right& right, Interval columns, int64_t depth, float* sums, int64_t step);

  /// Whether so few rows are better off reading the right operand where it lies.
  static bool reads_in_place(int64_t rows) { return rows <= x86::kTileRows; }

 private:
  class Pass;

  const x86::Tiles& tiles_;
  int64_t piece_depth_;
  int64_t piece_elements_;
  float* piece_;  // Of a right operand that is packed on the way.
  bool is_depthwise_;
};

}  // namespace wick::matrix
