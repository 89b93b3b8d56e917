#pragma once

#include "matrix/blocking.h"
#include "matrix/product.h"

namespace wick::matrix {

/// Some rows of a left operand, as the table of pointers that a tile reads.
class Rows {
 public:
  Rows(const Product& product, int64_t capacity, const Target& target, Scratch& scratch);

  /// Call it once before the rest.
  void prepare() const;
  /// The same rows of each batch, one batch after another.
  void assign(Interval batches, Interval rows);

  [[nodiscard]] int64_t count() const { return count_; }
  /// Arguments with everything about the left operand filled in.
  [[nodiscard]] TileArguments arguments() const;

 private:
  void add(const float* start, Interval rows);
  /// Adds the windows of some of a convolution's results. `image` is the first element of the image that they read.
  void add_windows(const float* image, int64_t y, Interval xs);

  const Product& product_;
  int64_t capacity_;
  int64_t count_ = 0;
  const float** table_;
  float* padding_;     // What the taps outside an image read.
  int64_t copy_step_;  // 0 unless the rows are copied.
  float* copy_;
};

}  // namespace wick::matrix
