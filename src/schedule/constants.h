#pragma once

#include "schedule/schedule.h"

namespace wick::schedule {

/// Takes out of the program what depends on frozen weights alone, and packs the products' constant right operands.
std::vector<Constant> extract_constants(ir::Program& program);

}  // namespace wick::schedule
