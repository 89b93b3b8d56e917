#pragma once

#include "helpers/subject.h"
#include "ir/tolerance.h"

namespace wick::test {

/// Whether each element is the exact one, rounded once, but for what adding in f32 costs.
inline bool is_rounded_once(const at::Tensor& actual, const at::Tensor& exact) {
  const double rounding = tolerance_of(static_cast<Dtype>(actual.scalar_type())).rounding;
  // The reference backend is eager, which rounds on the way too.
  const double of_largest = tolerance_of(Dtype::F32).few_operators + (generates_code() ? 0 : 4 * rounding);
  return actual.to(at::kDouble)
      .isclose(exact, rounding / 2, of_largest * exact.abs().max().item<double>())
      .all()
      .item<bool>();
}

inline at::Tensor in_f64(const at::Tensor& x) { return x.to(at::kDouble); }

}  // namespace wick::test
