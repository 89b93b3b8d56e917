// Questions about the loops that a store's variables imply.
#pragma once

#include <span>
#include <vector>

#include "ir/rewrite.h"

namespace wick::schedule {

/// The variables of a store, from the greatest stride to the least.
Variables loops_of(const ir::Node& store);
/// The index at which these loops visit each element of a dense buffer in order.
Size dense_index(const Variables& loops);
/// The values that they have there.
ir::Substitution position_at(const Variables& loops, Size index);

/// The extent to plan for. A symbolic one is assumed not to be tiny, whatever it is now.
int64_t typical_extent(const Atom* variable);

/// The running sums that a store computes.
std::vector<ir::NodeId> running_sums(const ir::Dag& dag, ir::NodeId root);

/// The index after those of all variables that the stores mention.
int first_unused_variable(const ir::Dag& dag, std::span<const ir::NodeId> stores);

}  // namespace wick::schedule
