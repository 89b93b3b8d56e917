#pragma once

#include "schedule/schedule.h"

namespace wick::schedule {

/// Fuses the program's stages, joins kernels to the products that feed them, and writes out their loops.
std::vector<Step> make_steps(ir::Program& program);

}  // namespace wick::schedule
