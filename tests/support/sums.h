// The accuracy promise for sums and products.
#pragma once

#include <ATen/ops/abs.h>

#include <limits>

#include "support/subject.h"

namespace wick::test {

/// For a function that is linear in each tensor. The greatest error of its compiled form against f64, as a share of
/// what is promised: four times eager's error, and four roundings of the sum of the terms' magnitudes.
template <class F, class... Operands>
double share_of_allowed_error(const Subject<F>& fast, const Operands&... operands) {
  const at::Tensor exact = fast.original(operands.to(at::kDouble)...);
  const at::Tensor magnitudes = fast.original(operands.to(at::kDouble).abs()...);
  const at::Tensor allowed = 4 * (fast.original(operands...) - exact).abs().max() +
                             4 * std::numeric_limits<float>::epsilon() * magnitudes + std::numeric_limits<float>::min();
  const at::Tensor shares = (fast(operands...) - exact).abs() / allowed;
  return shares.max().item<double>();
}

}  // namespace wick::test
