#pragma once

#include "reference/aten_operator.h"

namespace wick::detail {

/// The dispatcher kernel of `linear`.
c10::KernelFunction make_linear_kernel(const AtenOperator& op);

}  // namespace wick::detail
