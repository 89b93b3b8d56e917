#include "trace/function.h"

#include <wick/error.h>

#include "runtime/reference.h"
#include "runtime/verifier.h"
#include "trace/hook.h"

namespace wick::detail {
namespace {

Options validated(Options options) {
  for (const auto& [name, value] :
       {std::pair{"recompile_limit", options.recompile_limit}, {"max_graphs", options.max_graphs}}) {
    if (value < 1) throw Error(c10::str("Options::", name, " is ", value, ", but must be at least 1"));
  }
  return options;
}

}  // namespace

Function::Function(Options options, std::function<Weights()> find_weights)
    : options_(validated(std::move(options))),
      find_weights_(std::move(find_weights)),
      journal_(options_.name, Environment::read()),
      cache_(options_, journal_, options_.backend == Backend::Jit ? journal_.environment().isa : x86::Isa::None),
      frozen_(options_.freeze_weights ? std::make_unique<FrozenWeights>(journal_) : nullptr),
      resources_{.arenas = ArenaPool(journal_.counters.memory_bytes),
                 .constants = {journal_.counters.memory_bytes, [this] { return frozen_->live_weights(); }},
                 .launches = journal_.counters.kernel_launches},
      can_trace_(!journal_.environment().is_disabled && install_hook()) {
  if (!can_trace_ && !journal_.environment().is_disabled) {
    journal_.warn_once("another library has taken the dispatch key DeferredInit, so this function runs eagerly.");
  }
  this->find_weights();
}

void Function::find_weights() {
  const Weights owned = find_weights_();
  for (const std::string& warning : owned.warnings) journal_.warn_once(warning);
  auto found = std::make_shared<const WeightSet>(owned, options_.weights);
  const absl::MutexLock lock(&weights_mutex_);
  weights_.swap(found);
}

bool Function::begin_call() {
  journal_.counters.calls.add();
  const bool traces = can_trace_ && throttle_.should_trace();
  if (!traces && frozen_ != nullptr) frozen_->forget(false);  // Its operators may write weights unseen.
  return traces;
}

void Function::end_call(const Tally& tally) {
  if (options_.fullgraph || options_.verify || !throttle_.learn(tally)) return;
  journal_.record(
      {EventKind::Note, "tracing is paused, since there is too little to compile between breaks and fallbacks",
       "Calls run eagerly, and wick traces one now and then to see whether that has changed."},
      nullptr);
}

void Function::run(const ops::Graph& graph, std::span<const InputOrigin> origins, const GraphMemory& memory,
                   Lookup& lookup) {
  Counters& counters = journal_.counters;
  const std::shared_ptr<Entry> entry = cache_.find(graph, origins, lookup);
  const int64_t now = counters.graph_runs.add();
  if (entry != nullptr) {
    entry->runs.add();
    entry->last_use.store(now, std::memory_order_relaxed);
    counters.compiled_ops.add(entry->operators);
  }
  std::optional<Verifier> verifier;
  if (options_.verify) verifier.emplace(graph, memory);

  // After a failed data check, the reference backend throws what eager would have thrown.
  const Plan* plan = entry != nullptr ? entry->plan.get() : nullptr;
  if (plan == nullptr || !plan->run(memory, lookup.values.data(), resources_)) {
    counters.reference_runs.add();
    run_reference(graph, memory, options_.verify);
  }
  if (verifier) verifier->compare();
}

Report Function::explain() const {
  Report report;
  journal_.fill(report);
  const int64_t runs = journal_.counters.reference_runs.total();
  if (options_.backend == Backend::Jit && journal_.environment().isa == x86::Isa::None && runs > 0) {
    const char* why = x86::host_isa() == x86::Isa::None ? "this CPU has no AVX2" : "WICK_ISA is none";
    report.notes.push_back({.what = c10::str("no code is generated, since ", why),
                            .where = {},
                            .hint = "Graphs run on the reference backend, which is no faster than eager.",
                            .count = runs});
  }
  report.graphs = cache_.summaries();
  return report;
}

void Function::reset() {
  cache_.reset();
  if (frozen_ != nullptr) frozen_->forget(true);
  resources_.arenas.clear();
  throttle_.reset();
  find_weights();
}

}  // namespace wick::detail
