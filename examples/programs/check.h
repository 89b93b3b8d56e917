#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/Exception.h>

#include <iostream>

namespace programs {

/// Integers must be equal, and reals within a few roundings of the largest.
inline bool agree(const at::Tensor& actual, const at::Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.sizes() != expected.sizes()) return false;
  if (!expected.is_floating_point()) return actual.equal(expected);
  return actual.allclose(expected, 0, 2e-6 * expected.abs().max().item<double>());
}

/// Prints one line about a compiled result, and throws unless it is eager's.
inline void check(const at::Tensor& actual, const at::Tensor& expected) {
  TORCH_CHECK(agree(actual, expected), "the result differs from eager's");
  std::cout << actual.dtype() << actual.sizes() << " matches eager\n";
}

}  // namespace programs
