#pragma once

#include <wick/detail/export.h>

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wick {

namespace detail {
struct GraphListing;
}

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
  int64_t memory_bytes = 0;     ///< Held now: code, guards, steps, arenas and packed weights.
  std::chrono::nanoseconds compile_time{0};
  int64_t compile_work = 0;     ///< What compiles have spent of their budgets. Unlike a time, it repeats exactly.
  int64_t failed_compiles = 0;  ///< Their graphs run on the reference backend, and explain() says why.
};

/// One cause at one call site.
struct Event {
  std::string what;
  std::string where;
  std::string hint;
  int64_t count = 0;
  std::chrono::nanoseconds time{0};  ///< For a fallback: what LibTorch has spent in all of them.
};

/// One step of a compiled graph.
struct KernelSummary {
  std::string name;
  std::chrono::nanoseconds time{0};  ///< Over all of the graph's runs. Zero without Options::profile.
};

/// How far a result is from eager's.
struct Deviation {
  double largest = 0;   ///< The largest difference in one element.
  double relative = 0;  ///< The length of the difference over that of eager's result, as vectors.
  double cosine = 1;
};

/// One compiled graph in the cache.
struct GraphSummary {
  int64_t id = 0;  ///< Shared by the compiled versions of one graph structure.
  int64_t operators = 0;
  int64_t runs = 0;
  std::vector<std::string> guards;     ///< What a call must satisfy to use this version.
  std::vector<KernelSummary> kernels;  ///< In the order that they run.
  /// Opaque. It carries what write_html() draws.
  std::shared_ptr<const detail::GraphListing> listing{};
  /// With Options::verify, for a graph that Options::precision rounds: the worst of its real results so far.
  std::optional<Deviation> deviation{};
};

struct Report {
  std::string name;
  std::vector<Event> breaks;
  std::vector<Event> fallbacks;  ///< The slowest first.
  std::vector<Event> recompiles;
  std::vector<Event> notes;  ///< Why graphs ran on the reference backend, or calls ran untraced.
  std::vector<GraphSummary> graphs;
};

WICK_API std::ostream& operator<<(std::ostream& out, const Stats& stats);
WICK_API std::ostream& operator<<(std::ostream& out, const Deviation& deviation);
WICK_API std::ostream& operator<<(std::ostream& out, const Report& report);

/// Writes one self-contained page. Drawings, times and assembly need Options::profile. `preface` is plain text.
WICK_API void write_html(std::ostream& out, const Report& report, std::string_view preface = {});

}  // namespace wick
