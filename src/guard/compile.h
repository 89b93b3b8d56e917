#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "guard/guard_set.h"
#include "report/journal.h"
#include "runtime/plan.h"

namespace wick::detail {

/// One compiled version of a graph.
struct Entry {
  Entry(int64_t operator_count, GuardSet guard_set) : operators(operator_count), guards(std::move(guard_set)) {}

  int64_t operators;
  GuardSet guards;
  std::unique_ptr<Plan> plan;                   // Null if it runs on the reference backend.
  std::shared_ptr<const GraphListing> listing;  // Null without Options::profile.
  std::optional<Share> memory;                  // What its tables add to Stats::memory_bytes.
  Counter runs;
  std::atomic<int64_t> last_use = 0;
};

/// A graph with its slots, as the cache sees it.
struct Request {
  const ops::Graph& graph;
  std::span<const InputOrigin> origins;
  std::span<const int64_t> slots;
};

class Compiler {
 public:
  Compiler(Journal& journal, const Options& options, x86::Isa isa)
      : journal_(journal), options_(options), kernels_(journal, isa) {}

  /// `changed` marks the slots that have been seen to change. A compile that fails gives an entry without a plan.
  /// Only std::bad_alloc comes out, since that may pass.
  std::shared_ptr<Entry> compile(const Request& request, int64_t graph_id, const std::vector<bool>& changed);

 private:
  std::shared_ptr<Entry> try_compile(const Request& request, const std::vector<bool>& changed);
  std::shared_ptr<Entry> compile_within_budget(const Request& request, const std::vector<bool>& changed);

  Journal& journal_;
  const Options& options_;
  KernelCache kernels_;
};

}  // namespace wick::detail
