#pragma once

#include "compile/kernel_cache.h"
#include "runtime/routine.h"
#include "schedule/schedule.h"

namespace wick::detail {

/// Gives scheduled steps their machine code, and adds their sizes to the evaluator.
Routine link(const schedule::Sequence& sequence, Evaluator& evaluator, KernelCache& kernels);
/// The same, with the identity by which graphs share the constant.
Recipe link(const schedule::Constant& constant, Evaluator& evaluator, KernelCache& kernels);

}  // namespace wick::detail
