#include "cache/executor.h"

#include "graph/operator.h"
#include "reference/reference.h"
#include "reference/verifier.h"

namespace wick::detail {
namespace {

/// A plan stops only before its last step, so a write that ends the graph never has to be taken back.
size_t early_writes(const ops::Graph& graph) {
  const ops::Tensor* last = graph.writes.empty() ? nullptr : written_by(graph, graph.nodes.back());
  return graph.writes.size() - (last != nullptr && last->is_input_data ? 1 : 0);
}

}  // namespace

Executor::Executor(const Options& options, Journal& journal)
    : options_(options),
      journal_(journal),
      cache_(options, journal),
      resources_{.arenas = ArenaPool(journal.counters.memory_bytes),
                 .constants = {journal.counters.memory_bytes, [this] { return frozen_.live_weights(); }},
                 .launches = journal.counters.kernel_launches} {}

bool Executor::try_to_run(const Plan& plan, const ops::Graph& graph, const GraphMemory& memory, const Lookup& lookup) {
  std::optional<Snapshot> before;
  if (plan.may_stop() && early_writes(graph) > 0) before.emplace(graph, memory, early_writes(graph));
  try {
    if (plan.run(memory, lookup.values.data(), resources_)) return true;
  } catch (const std::exception&) {
    // LibTorch needs less memory at once than a plan with its arena and constants, so it may yet succeed.
    if (!graph.writes.empty()) throw;
  }
  if (before) before->restore();
  return false;
}

void Executor::run(const ops::Graph& graph, const GraphMemory& memory, Lookup& lookup) {
  Counters& counters = journal_.counters;
  const std::shared_ptr<Version> version = [&] {
    const ScopedFloatMode compiling(FloatMode::Usual);  // The code serves every mode.
    return cache_.find(graph, lookup);
  }();
  const ScopedFloatMode running(graph.float_mode);
  const int64_t now = counters.graph_runs.add();
  if (version != nullptr) {
    version->runs.add();
    version->last_use.store(now, std::memory_order_relaxed);
    counters.compiled_ops.add(version->operators);
  }
  std::optional<Verifier> verifier;
  if (options_.verify) verifier.emplace(graph, memory);

  const Plan* plan = version != nullptr ? version->plan.get() : nullptr;
  if (plan == nullptr || !try_to_run(*plan, graph, memory, lookup)) {
    counters.reference_runs.add();
    run_reference(graph, memory, options_.verify);
  }
  if (!verifier) return;
  if (plan != nullptr && version->deviation) {
    for (const Deviation& deviation : verifier->measure()) version->deviation->add(deviation);
  } else {
    verifier->compare();
  }
}

Report Executor::explain() const {
  Report report;
  journal_.fill(report);
  const int64_t runs = journal_.counters.reference_runs.total();
  if (options_.backend == Backend::Jit && journal_.environment().target.isa == Isa::None && runs > 0) {
    report.notes.push_back(
        {.what = c10::str("no code is generated, since ",
                          journal_.environment().names_isa ? "WICK_ISA is none" : "this CPU has no AVX2"),
         .where = {},
         .hint = "Graphs run on the reference backend, which is no faster than eager.",
         .count = runs});
  }
  report.graphs = cache_.summaries();
  return report;
}

void Executor::reset() {
  cache_.reset();
  frozen_.forget();
  resources_.arenas.clear();
}

}  // namespace wick::detail
