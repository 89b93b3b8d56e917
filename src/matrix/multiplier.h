#pragma once

#include "matrix/pass.h"
#include "matrix/rows.h"

namespace wick::matrix {

/// A piece of each row must fit in half of the second cache.
int64_t most_block_rows(const Product& product, const Target& target);
/// The block's sums should fit in half of the first.
int64_t most_block_columns(const Product& product, const Target& target);
/// Whether it has so few rows that they are better off reading the right operand where it lies.
inline bool reads_in_place(const Product& product, const Target& target) { return product.rows() <= target.tile.rows; }

/// Computes blocks of a product on one thread. The order of a sum depends on the whole product and not on the block, so
/// results are the same however the work is divided.
class Multiplier {
 public:
  /// With `gets_panels`, every right operand that it is given must be packed.
  Multiplier(const Product& product, bool gets_panels, Scratch& scratch);

  /// Writes whole vectors, so `sums` must have room up to the end of the last. `columns` begin with a panel. Of the
  /// depth it takes the first `depth` steps.
  void run(const Rows& rows, const Right& right, Interval columns, int64_t depth, float* sums, int64_t step) const;

 private:
  const Tiles& tiles_;
  ir::WeightFormat format_;
  int64_t all_rows_;
  bool has_few_rows_;
  bool has_few_columns_;
  bool is_depthwise_;
  Pieces pieces_;
  int64_t* taps_;  // Of a planar convolution.
};

}  // namespace wick::matrix
