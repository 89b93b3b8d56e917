#pragma once

#include <string>

#include "ops/graph.h"

namespace wick::ops {

/// A line for each input and each operator, with this call's sizes.
std::string to_string(const Graph& graph);

}  // namespace wick::ops
