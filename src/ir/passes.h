// The optimisations. Any of them can be skipped, which is how WICK_SKIP finds the one that is at fault.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>

namespace wick::ir {

enum class Pass : uint8_t {
  Batching,
  Layouts,
  Constants,
  Inlining,
  Merging,
  Joining,
  Attention,
  Epilogues,
  Packing,
  Siblings,
  Splitting,
  Cutting,
  Flattening,
  Tiling,
  Blocking,
  Vectors,
  Threads,
  Reuse,
};

inline constexpr auto kPassNames = std::to_array<std::string_view>(
    {"batching", "layouts", "constants", "inlining", "merging", "joining", "attention", "epilogues", "packing",
     "siblings", "splitting", "cutting", "flattening", "tiling", "blocking", "vectors", "threads", "reuse"});
static_assert(kPassNames.size() == static_cast<size_t>(Pass::Reuse) + 1);

using PassSet = std::bitset<kPassNames.size()>;

}  // namespace wick::ir
