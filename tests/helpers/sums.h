// The accuracy of products, element by element. See docs/accuracy.md.
#pragma once

#include <ATen/ops/abs.h>
#include <ATen/ops/ones_like.h>

#include "helpers/subject.h"

namespace wick::test {

/// The errors against f64 of a function that is linear in each tensor.
class ProductErrors {
 public:
  template <class F, class... Operands>
  explicit ProductErrors(const Subject<F>& fast, const Operands&... operands) {
    const at::Tensor exact = fast.original(operands.to(at::kDouble)...);
    errors_ = (fast(operands...) - exact).abs();
    eager_errors_ = (fast.original(operands...) - exact).abs();
    units_ = fast.original(operands.to(at::kDouble).abs()...) * 0x1p-24;
    roundings_ = fast.original(operands.ne(0).to(at::kDouble)...);
    // The reference backend adds in eager's order, for which only the number of terms is a bound.
    if (!generates_code()) return;
    roundings_ = roundings_.minimum(fast.original(at::ones_like(operands, at::kDouble)...) / 8 + 384);
  }

  /// The greatest share that an element takes of what is promised for any data.
  [[nodiscard]] double share_of_promise() const { return share_of(roundings_ * units_); }

  /// The same for a tighter bound, which holds unless hundreds of roundings in a row all go the same way.
  [[nodiscard]] double share_of_usual() const {
    const at::Tensor usual = 4 * eager_errors_ + 2 * roundings_.clamp_max(384).sqrt() * units_;
    return share_of(usual.minimum(roundings_ * units_));
  }

 private:
  [[nodiscard]] double share_of(const at::Tensor& allowed) const {
    return (errors_ / allowed).masked_fill(errors_ == 0, 0).max().item<double>();
  }

  at::Tensor errors_;
  at::Tensor eager_errors_;
  at::Tensor units_;  // One rounding of the sum of the magnitudes of an element's terms.
  at::Tensor roundings_;
};

}  // namespace wick::test
