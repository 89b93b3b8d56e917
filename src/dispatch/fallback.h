// Operators that LibTorch runs at once, in the middle of a traced call.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "trace/session.h"

namespace wick::detail {

/// Computes the operands, runs the operator untraced, and reports the reason.
void fall_back(const c10::OperatorHandle& op, torch::jit::Stack& stack, const char* reason);

}  // namespace wick::detail
