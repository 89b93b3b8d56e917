#pragma once

#include <span>

namespace wick::detail {

/// Where one run of a graph finds its tensors.
struct GraphMemory {
  std::span<char* const> inputs;   // The first element of each.
  std::span<char* const> outputs;  // The storage of each.
};

}  // namespace wick::detail
