#pragma once

#include "guard/slots.h"
#include "journal/listing.h"
#include "schedule/schedule.h"
#include "target/target.h"

namespace wick::detail {

std::vector<GraphListing::Node> list_nodes(const ops::Graph& graph, const Slots& slots);

/// It assembles the kernels again, so that a compile without a profile need keep no text.
std::vector<GraphListing::Kernel> list_kernels(const ops::Graph& graph, const schedule::Sequence& sequence, Isa isa);

}  // namespace wick::detail
