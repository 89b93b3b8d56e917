// Rewrites a fused kernel to run on one block of a product's sums, wherever those lie.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "schedule/fusion.h"
#include "schedule/schedule.h"

namespace wick::schedule {

/// Nothing unless the kernel takes each of the product's elements once, and stores along its columns.
std::optional<FusedKernel> as_epilogue(ir::Program& program, const ir::Product& product, FusedKernel kernel);

/// Nothing unless the softmax turns each row of the scores into the same row of the weights.
std::optional<FusedKernel> softmax_on_blocks(ir::Program& program, const FusedAttention& attention);

bool has_node(const ir::Dag& dag, const FusedKernel& kernel, absl::FunctionRef<bool(ir::Op)> is_sought);

/// Sizes a softmax's own scratch memory for whole rows, since its blocks may have fewer columns.
void fix_scratch(Launch& launch, Size columns);

}  // namespace wick::schedule
