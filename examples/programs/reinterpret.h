// Reads a tensor's bytes as another dtype, between two pointwise operators.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

namespace programs {

inline at::Tensor bytes_as(const at::Tensor& x, at::ScalarType dtype) { return x.view(dtype); }

inline at::Tensor reinterpret(const at::Tensor& x, at::ScalarType dtype) { return bytes_as(x + 1, dtype) * 2; }

}  // namespace programs
