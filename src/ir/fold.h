#pragma once

#include "ir/dag.h"

namespace wick::ir {

/// A simpler node with exactly the same value, or kNoNode. There is no floating-point algebra here: x * 0 and x + 0
/// stay as they are.
NodeId fold(Dag& dag, const Node& node);

/// The bits of a Constant.
int64_t constant_bits(Dtype dtype, int64_t integer);
int64_t constant_bits(Dtype dtype, double real);

}  // namespace wick::ir
