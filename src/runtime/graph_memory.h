#pragma once

#include <cstdint>
#include <span>

#include "ir/callee.h"

namespace c10 {
struct StorageImpl;
}

namespace wick::detail {

/// Where one run of a graph finds its tensors.
struct GraphMemory {
  std::span<char* const> inputs;       // The first element of each.
  std::span<char* const> outputs;      // The storage of each.
  std::span<const int64_t> serials{};  // By input, if any is a frozen weight.
  /// Under Options::background, those of the frozen inputs. Another thread packs them after the run.
  std::span<c10::StorageImpl* const> frozen_storages{};
  CallLog* calls = nullptr;  // If the graph calls LibTorch.
};

}  // namespace wick::detail
