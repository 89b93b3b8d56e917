// Finds loads that would each gather lane by lane, but whose elements are neighbours, as in a tiled transposition.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "ir/kernel.h"

namespace wick::x86 {

/// Loads in the order of their addresses.
using LoadGroup = std::vector<ir::InstructionId>;

/// The group of each load that is in one.
absl::flat_hash_map<ir::InstructionId, LoadGroup> find_load_groups(const ir::Kernel& kernel);

}  // namespace wick::x86
