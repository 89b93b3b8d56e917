// The driver: from a graph to guards and a plan.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "compile/plan.h"
#include "guard/guard_set.h"
#include "journal/deviation.h"
#include "journal/journal.h"
#include "schedule/schedule.h"

namespace wick::detail {

/// One compiled version of a graph.
struct Version {
  Version(int64_t operator_count, GuardSet guard_set) : operators(operator_count), guards(std::move(guard_set)) {}

  int64_t operators;
  GuardSet guards;
  std::unique_ptr<Plan> plan;                   // Null if it runs on the reference backend.
  std::shared_ptr<const GraphListing> listing;  // Null without Options::profile.
  std::optional<Share> memory;                  // What its tables add to Stats::memory_bytes.
  std::optional<WorstDeviation> deviation;      // Only if its plan rounds weights.
  Counter runs;
  std::atomic<int64_t> last_use = 0;
};

/// All that a compile needs. It owns its graph, so any thread can compile it at any time.
struct Request {
  ops::Graph graph;
  int64_t id;                 // In logs and reports.
  std::vector<bool> changed;  // By slot, whether it has been seen to change.
};

class Compiler {
 public:
  /// It compiles for the target of the journal's environment.
  Compiler(const Options& options, Journal& journal) : options_(options), journal_(journal), kernels_(journal) {}

  /// A compile that fails gives a version without a plan. Only std::bad_alloc comes out, since that may pass.
  std::shared_ptr<Version> compile(const Request& request);
  void note_failure(std::string_view reason, std::string_view hint);

 private:
  std::shared_ptr<Version> compile_within_budget(const Request& request);
  std::shared_ptr<Version> run_stages(const Request& request);
  schedule::Schedule make_schedule(ir::Program& program, int64_t id);

  const Options& options_;
  Journal& journal_;
  KernelCache kernels_;
};

}  // namespace wick::detail
