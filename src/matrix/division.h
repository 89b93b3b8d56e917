#pragma once

#include <absl/functional/function_ref.h>

#include "matrix/blocking.h"
#include "matrix/product.h"

namespace wick::matrix {

/// Deals out numbered parts. Each thread begins with its own, which may still be in its cache from the last run. The
/// rest go to whoever is free, since cores seldom run at the same speed.
class Dealer {
 public:
  void deal(int64_t parts, int64_t share, int64_t shares, absl::FunctionRef<void(int64_t part)> work) {
    for (int64_t part = share; part < parts; part = shares + dealt_.fetch_add(1, std::memory_order_relaxed)) {
      work(part);
      if (parts <= shares) return;
    }
  }

 private:
  std::atomic<int64_t> dealt_ = 0;
};

/// Divides a product among threads: by batches, then by rows and by columns.
class Division {
 public:
  Division(const Product& product, const Target& target, int64_t shares);

  [[nodiscard]] int64_t most_rows() const { return blocks_in(rows_, row_parts_); }
  /// In whole panels.
  [[nodiscard]] int64_t most_columns() const { return blocks_in(panels_, column_parts_) * width_; }
  void for_each_part(int64_t share, Dealer& dealer,
                     absl::FunctionRef<void(int64_t batch, Interval rows, Interval columns)> visit) const;

 private:
  int64_t batches_;
  int64_t rows_;
  int64_t columns_;
  int64_t width_;
  int64_t panels_;
  int64_t shares_;
  int64_t batch_parts_ = 1;
  int64_t row_parts_ = 1;
  int64_t column_parts_ = 1;
};

}  // namespace wick::matrix
