#pragma once

#include "matrix/packing.h"
#include "matrix/rows.h"

namespace wick::matrix {

/// A piece of each row must fit in half of the second cache.
int64_t most_block_rows(const Product& product, int lanes);
/// The block's sums should fit in half of the first.
int64_t most_block_columns(const Product& product, int lanes);

/// Computes blocks of a product on one thread. The order of a sum depends on the whole product and not on the block, so
/// results are the same however the work is divided.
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
  bool has_few_rows_;
  int64_t piece_depth_;
  int64_t piece_elements_;
  float* piece_;        // Of a right operand that is packed on the way.
  int64_t slab_depth_;  // 0 unless it is packed in slabs.
  bool is_depthwise_;
};

}  // namespace wick::matrix
