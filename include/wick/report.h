#pragma once

#include <wick/detail/export.h>

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace wick {

/// Totals since construction.
struct Stats {
  int64_t calls = 0;
  int64_t graph_runs = 0;
  int64_t reference_runs = 0;   ///< Graph runs that LibTorch computed.
  int64_t compiles = 0;         ///< Graphs compiled, recompiles included.
  int64_t recompiles = 0;       ///< Compiles caused by a failed guard.
  int64_t graph_breaks = 0;     ///< Flushes that host code forced before the function returned.
  int64_t compiled_ops = 0;     ///< Operator calls served by a compiled graph.
  int64_t fallback_ops = 0;     ///< Operator calls that wick declined.
  int64_t kernel_launches = 0;  ///< Generated kernels run.
  int64_t memory_bytes = 0;     ///< Held now: code and arenas.
  std::chrono::nanoseconds compile_time{0};
};

/// One cause at one call site.
struct Event {
  std::string what;
  std::string where;
  std::string hint;
  int64_t count = 0;
};

/// One compiled graph in the cache.
struct GraphSummary {
  int64_t id = 0;  ///< Shared by the compiled versions of one graph structure.
  int64_t operators = 0;
  int64_t runs = 0;
  std::vector<std::string> guards;   ///< What a call must satisfy to use this version.
  std::vector<std::string> kernels;  ///< Generated kernels, in the order that they run.
};

struct Report {
  std::string name;
  std::vector<Event> breaks;
  std::vector<Event> fallbacks;
  std::vector<Event> recompiles;
  std::vector<Event> notes;  ///< Why graphs ran on the reference backend, or calls ran untraced.
  std::vector<GraphSummary> graphs;
};

WICK_API std::ostream& operator<<(std::ostream& out, const Stats& stats);
WICK_API std::ostream& operator<<(std::ostream& out, const Report& report);

}  // namespace wick
