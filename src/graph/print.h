#pragma once

#include <string>

#include "graph/graph.h"

namespace wick::ops {

/// Such as "t3: f32[2, 8]".
std::string declaration(const Graph& graph, TensorId id);
/// One operator call and its results.
std::string to_string(const Graph& graph, const Graph::Node& node);
/// A line for each input, operator and precondition, with this call's sizes.
std::string to_string(const Graph& graph);

}  // namespace wick::ops
