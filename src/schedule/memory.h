#pragma once

#include "schedule/schedule.h"

namespace wick::schedule {

/// The last step that needs each buffer.
HashMap<ir::BufferId, int> last_steps_of(const Sequence& sequence);

/// Places the temporary buffers in one arena, where those that are never live together share a region.
void plan_memory(const ir::Program& program, Sequence& sequence);

}  // namespace wick::schedule
