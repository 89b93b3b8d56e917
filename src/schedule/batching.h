#pragma once

#include "ir/program.h"

namespace wick::schedule {

/// Makes one product of those that take evenly spaced rows of one tensor to the same weights, as the steps of a
/// recurrent layer do with its input. The weights are then read once.
void batch_products(ir::Program& program);

}  // namespace wick::schedule
