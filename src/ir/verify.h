// Each throws std::logic_error at the first fault that it finds. The graph then runs on the reference backend.
#pragma once

#include "ir/kernel.h"
#include "ir/program.h"

namespace wick::ir {

/// Types and scopes fit.
void verify(const Kernel& kernel);
/// Each buffer is defined once and before it is read, each store is closed, and the sizes and types of products fit.
void verify(const Program& program);

}  // namespace wick::ir
