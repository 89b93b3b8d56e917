#pragma once

#include "ir/program.h"

namespace wick::schedule {

/// Keeps what is computed from a convolution in that convolution's layout, and lets products read through copies that
/// have thereby become plain.
void choose_layouts(ir::Program& program);

}  // namespace wick::schedule
