#pragma once

#include <cstdint>
#include <span>

namespace wick::detail {

/// Where one run of a graph finds its tensors.
struct GraphMemory {
  std::span<char* const> inputs;       // The first element of each.
  std::span<char* const> outputs;      // The storage of each.
  std::span<const int64_t> serials{};  // By input, if any is a frozen weight.
};

}  // namespace wick::detail
