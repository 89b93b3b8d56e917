#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/Exception.h>

#include <iostream>

namespace programs {

/// Prints one line about a compiled result, and throws unless it is eager's.
inline void check(const at::Tensor& actual, const at::Tensor& expected) {
  TORCH_CHECK(actual.sizes() == expected.sizes() && actual.allclose(expected, 1e-4, 1e-4),
              "the result differs from eager's");
  std::cout << actual.dtype() << actual.sizes() << " matches eager\n";
}

}  // namespace programs
