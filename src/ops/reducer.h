#pragma once

#include <functional>

#include "ops/lowering.h"

namespace wick::ops {

/// As Body, and it owns what it captures.
using Element = std::function<Value(const Index&)>;

/// One step of a reduction.
Value combine(ir::Op reduction, Value so_far, Value next);

/// A temporary whose axes lie in memory in the order of these strides, so that it is filled as their tensor is read.
View temporary_like(Lowering& l, const Sizes& strides, const Sizes& sizes, Body body);

/// Reduces a tensor's sizes over some of its axes. Indices here are the full tensor's, and a partial result is a
/// temporary that keeps the reduced axes at size one, so that it broadcasts against the tensor.
class Reducer {
 public:
  Reducer(const Sizes& sizes, AxisSet axes) : sizes_(sizes), axes_(axes) {}
  /// With strides, reduce() can divide its work.
  Reducer(const Layout& layout, AxisSet axes) : sizes_(layout.sizes), strides_(layout.strides), axes_(axes) {}

  [[nodiscard]] Sizes result_sizes(bool keeps_axes) const;
  /// How many elements go into each result.
  [[nodiscard]] Size count() const { return product(reduced_sizes()); }
  /// The full index of a result's position, with zero on the reduced axes.
  [[nodiscard]] Index full_index(const Index& result) const;
  /// The position of an element among those that it is reduced with, counted in row-major order.
  [[nodiscard]] Size flat_position(const Index& index) const;

  /// Reduces `body` over the axes, at the rest of `index`. The sum of nothing is zero, and its product is one.
  Value at(Lowering& l, const Index& index, ir::Op reduction, Body body) const;
  /// As at(), for any index. If the results are too few to share among threads, it first adds a stage that reduces
  /// parts of the tensor. The parts depend on the sizes alone, so the result does not depend on the threads.
  Element reduce(Lowering& l, ir::Op reduction, Element body) const;
  /// The mean, in f64.
  Element mean(Lowering& l, Element body) const;
  /// A temporary with a value for each result.
  View partial(Lowering& l, Body body) const { return l.temporary(result_sizes(true), body); }

 private:
  struct Parts;

  [[nodiscard]] Sizes reduced_sizes() const;
  [[nodiscard]] std::optional<Parts> choose_bands(const Axes& order) const;
  [[nodiscard]] std::optional<Parts> choose_parts() const;
  Element reduce_in_parts(Lowering& l, ir::Op reduction, const Parts& parts, Element body) const;

  Sizes sizes_;
  Sizes strides_;
  AxisSet axes_;
};

}  // namespace wick::ops
