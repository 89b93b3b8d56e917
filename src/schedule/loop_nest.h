#pragma once

#include "schedule/fusion.h"
#include "schedule/schedule.h"

namespace wick::schedule {

/// Writes out the loops of a fused kernel, with each value computed in the outermost loop that allows it.
Launch build_loop_nest(ir::Program& program, const FusedKernel& fused);

}  // namespace wick::schedule
