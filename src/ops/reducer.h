#pragma once

#include "ops/lowering.h"

namespace wick::ops {

/// Reduces a tensor's sizes over some of its axes. Indices here are the full tensor's, and a partial result is a
/// temporary that keeps the reduced axes at size one, so that it broadcasts against the tensor.
class Reducer {
 public:
  Reducer(const Sizes& sizes, AxisSet axes) : sizes_(sizes), axes_(axes) {}

  [[nodiscard]] Sizes result_sizes(bool keeps_axes) const;
  /// How many elements go into each result.
  [[nodiscard]] Size count() const { return product(reduced_sizes()); }
  /// The full index of a result's position, with zero on the reduced axes.
  [[nodiscard]] Index full_index(const Index& result) const;
  /// The position of an element among those that it is reduced with, counted in row-major order.
  [[nodiscard]] Size flat_position(const Index& index) const;

  /// Reduces `body` over the axes, at the rest of `index`. The sum of nothing is zero.
  Value at(Lowering& l, const Index& index, ir::Op reduction, Body body) const;
  /// The mean, in f64.
  Value mean_at(Lowering& l, const Index& index, Body body) const;
  /// A temporary with a value for each result.
  View partial(Lowering& l, Body body) const { return l.temporary(result_sizes(true), body); }

 private:
  [[nodiscard]] Sizes reduced_sizes() const;

  Sizes sizes_;
  AxisSet axes_;
};

}  // namespace wick::ops
