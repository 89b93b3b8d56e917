// Finds loads that would each gather lane by lane, but whose elements are neighbours, as in a tiled transposition.
#pragma once

#include <vector>

#include "ir/kernel.h"
#include "support/hash_table.h"

namespace wick::x86 {

/// Loads in the order of their addresses.
using LoadGroup = std::vector<ir::InstructionId>;

/// The group of each load that is in one.
HashMap<ir::InstructionId, LoadGroup> find_load_groups(const ir::Kernel& kernel);

}  // namespace wick::x86
