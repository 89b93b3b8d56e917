#pragma once

#include "runtime/aten_operator.h"

namespace wick::detail {

/// The dispatcher kernel that records an operator.
c10::KernelFunction make_kernel(const AtenOperator& op);

}  // namespace wick::detail
