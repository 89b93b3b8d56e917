// Eager's rules for the dtype of a result.
#pragma once

#include "graph/operands.h"

namespace wick::ops {

Dtype promote(Dtype a, Dtype b);

/// The common dtype of several operands. Within one category, tensors with dimensions outrank those without, and
/// those outrank numbers.
class Promotion {
 public:
  void add(const Tensor& tensor);
  void add(const Operands& operands, int i);
  [[nodiscard]] Dtype result(const Operands& operands) const;

 private:
  enum Rank : uint8_t { kDimensioned, kZeroDim, kNumber };

  void add(Rank rank, Dtype dtype) { best_[rank] = best_[rank] ? promote(*best_[rank], dtype) : dtype; }

  std::array<std::optional<Dtype>, 3> best_;
};

double greatest_finite(Dtype dtype);
/// Declines a number that eager might refuse to convert, since it checks for overflow.
void require_fits(const Scalar& scalar, Dtype dtype);

}  // namespace wick::ops
