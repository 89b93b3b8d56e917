#pragma once

#include "decompose/decomposition.h"
#include "reference/aten_operator.h"

namespace wick::detail {

/// The dispatcher kernel that records an operator.
c10::KernelFunction make_kernel(const AtenOperator& op);

/// The dispatcher kernel that runs a decomposition, or falls back if that declines.
c10::KernelFunction make_kernel(const Decomposition& decomposition);

}  // namespace wick::detail
