#pragma once

#include <absl/functional/function_ref.h>

#include "matrix/blocking.h"
#include "matrix/product.h"

namespace wick::matrix {

/// Divides a product among threads: by batches, then by rows and by columns.
class Division {
 public:
  /// A batch's rows count as `units`, of which a part should have at least `grain`.
  Division(const Product& product, int64_t units, int64_t grain, int lanes, int64_t shares);

  [[nodiscard]] int64_t most_units() const { return blocks_in(units_, row_parts_); }
  /// In whole panels.
  [[nodiscard]] int64_t most_columns() const { return blocks_in(panels_, column_parts_) * width_; }
  void for_each_part(int64_t share,
                     absl::FunctionRef<void(int64_t batch, Interval units, Interval columns)> visit) const;

 private:
  int64_t batches_;
  int64_t units_;
  int64_t columns_;
  int64_t width_;
  int64_t panels_;
  int64_t shares_;
  int64_t row_parts_ = 1;
  int64_t column_parts_ = 1;
};

}  // namespace wick::matrix
