#pragma once

#include "runtime/arena.h"
#include "runtime/graph_memory.h"
#include "runtime/routine.h"

namespace wick::detail {

/// What one run of a routine works on.
struct RunContext {
  const GraphMemory& memory;
  std::span<char* const> constants;
  const int64_t* values;  // The evaluator's.
  ArenaPool& arenas;
  std::span<Counter> nanoseconds{};  // By step, if they are to be timed.
};

/// Adds the kernels that it runs to `launches`. Returns false if it has stopped early.
bool run(const Routine& routine, const RunContext& context, int64_t& launches);

}  // namespace wick::detail
