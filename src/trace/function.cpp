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
      environment_(Environment::read()),
      journal_(options_.name, environment_),
      cache_(options_, journal_, options_.backend == Backend::Jit ? environment_.isa : x86::Isa::None),
      arenas_(journal_.counters.memory_bytes),
      can_trace_(!environment_.is_disabled && install_hook()) {
  if (!can_trace_ && !environment_.is_disabled) {
    journal_.warn_once("another library has taken the dispatch key DeferredInit, so this function runs eagerly.");
  }
  this->find_weights();
}

void Function::find_weights() {
  const Weights owned = find_weights_();
  for (const std::string& warning : owned.warnings) journal_.warn_once(warning);
  weights_ = std::make_shared<const WeightSet>(owned, options_.weights);
}

bool Function::begin_call() {
  journal_.counters.calls.add();
  return can_trace_ && throttle_.should_trace();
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
  if (plan == nullptr || !plan->run(memory, lookup.values.data(), arenas_, counters.kernel_launches)) {
    counters.reference_runs.add();
    run_reference(graph, memory, options_.verify);
  }
  if (verifier) verifier->compare();
}

Report Function::explain() const {
  Report report;
  journal_.fill(report);
  report.graphs = cache_.summaries();
  return report;
}

void Function::reset() {
  cache_.reset();
  arenas_.clear();
  throttle_.reset();
  find_weights();
}

}  // namespace wick::detail
