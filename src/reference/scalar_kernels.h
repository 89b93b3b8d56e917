#pragma once

#include "ops/table.h"

namespace wick::detail {

/// The special functions of LibTorch's headers.
std::span<const ops::ScalarKernel> scalar_kernels();

}  // namespace wick::detail
