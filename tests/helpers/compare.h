// Compares wick's results with eager's.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

namespace wick::test {

using Tensors = std::vector<at::Tensor>;

/// Empty if the dtype, sizes, strides and values agree, and otherwise what differs. Integers must be equal. Reals must
/// have their NaNs and infinities in the same places, and be within a few roundings of the largest among them.
std::string difference(const at::Tensor& actual, const at::Tensor& expected);
std::string difference(const Tensors& actual, const Tensors& expected);

/// Copies that are laid out as the originals, and share storage where those do.
Tensors copy_with_aliasing(const Tensors& tensors);

/// Whether this run generates kernels, which it does not under WICK_ISA=none or on another architecture.
bool generates_code();

}  // namespace wick::test
