// Checks a contender's result against eager's.
#pragma once

#include <ATen/core/Tensor.h>

namespace wick::bench {

/// The greatest difference from `expected`, relative to each element's magnitude plus the mean magnitude.
/// Throws std::runtime_error if that exceeds the dtype's tolerance, or if sizes or dtypes differ.
double check_values(const at::Tensor& actual, const at::Tensor& expected);

/// As check_values(), and the strides must be the same too.
double check_result(const at::Tensor& actual, const at::Tensor& expected);

}  // namespace wick::bench
