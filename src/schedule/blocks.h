// Rewrites a fused kernel to run on one block of a product's sums, wherever those lie.
#pragma once

#include <optional>

#include "schedule/fusion.h"
#include "schedule/schedule.h"

namespace wick::schedule {

/// Nothing unless the kernel takes each of the product's elements once, and stores along its columns.
std::optional<FusedKernel> as_epilogue(ir::Program& program, const ir::Product& product, FusedKernel kernel);

/// Nothing unless the kernel is a softmax that turns each row of `scores` into the same row of the left operand of
/// `mix`.
std::optional<FusedKernel> as_softmax(ir::Program& program, const ir::Product& scores, FusedKernel kernel,
                                      const ir::Product& mix);

/// Sizes a softmax's own scratch memory for whole rows, since its blocks may have fewer columns.
void fix_scratch(Launch& launch, Size columns);

}  // namespace wick::schedule
