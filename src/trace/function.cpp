#include "trace/function.h"

#include <wick/error.h>

#include "ops/table.h"
#include "runtime/reference.h"
#include "runtime/verifier.h"
#include "trace/alarm.h"
#include "trace/hook.h"
#include "trace/pending.h"

namespace wick::detail {
namespace {

Options validated(Options options) {
  for (const auto& [name, value] :
       {std::pair{"recompile_limit", options.recompile_limit}, {"max_graphs", options.max_graphs}}) {
    if (value < 1) throw Error(c10::str("Options::", name, " is ", value, ", but must be at least 1"));
  }
  return options;
}

/// From here on wick hears of each pointer that is taken to them, between calls too.
void arm_weights(const std::vector<at::Tensor>& weights, bool are_frozen) {
  for (const at::Tensor& weight : weights) {
    c10::StorageImpl* storage = storage_of(weight);
    if (storage == nullptr || !weight.is_cpu() || PendingStorage::if_pending(storage) != nullptr) continue;
    if (are_frozen || is_large(*storage)) Alarm::set(weight.unsafeGetTensorImpl()->unsafe_storage(), nullptr, true);
  }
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
  if (can_trace_) {
    for (const auto* weights : {&owned.parameters, &owned.buffers, &std::as_const(options_.weights)})
      arm_weights(*weights, options_.freeze_weights);
  }
  auto found = std::make_shared<const WeightSet>(owned, options_.weights);
  const absl::MutexLock lock(&weights_mutex_);
  weights_.swap(found);
}

bool Function::begin_call() {
  journal_.counters.calls.add();
  return can_trace_ && throttle_.should_trace();
}

void Function::suspect(Role role) {
  if (!history_.suspect(role)) return;
  journal_.record({EventKind::Note, "host code wrote a large tensor through a pointer that wick had not heard of",
                   "Such tensors are copied or read at once from here on, which is slower. Asking the tensor for a "
                   "mutable pointer inside the function confines that to this tensor."},
                  nullptr);
}

void Function::end_call(const Tally& tally) {
  if (options_.fullgraph || options_.verify || !throttle_.learn(tally)) return;
  journal_.record(
      {EventKind::Note, "tracing is paused, since there is too little to compile between breaks and fallbacks",
       "Calls run eagerly, and wick traces one now and then to see whether that has changed."},
      nullptr);
}

// LibTorch needs less memory at once than a plan with its arena and constants, so it may succeed where that failed.
bool Function::try_to_run(const Plan& plan, const ops::Graph& graph, const GraphMemory& memory, const Lookup& lookup) {
  try {
    return plan.run(memory, lookup.values.data(), resources_);
  } catch (const std::exception&) {
    if (written_input(graph) != nullptr) throw;  // It may have been written already.
    return false;
  }
}

void Function::run(const ops::Graph& graph, std::span<const InputOrigin> origins, const GraphMemory& memory,
                   FloatMode float_mode, Lookup& lookup) {
  Counters& counters = journal_.counters;
  const std::shared_ptr<Entry> entry = [&] {
    const ScopedFloatMode compiling(FloatMode::Usual);  // The code serves every mode.
    return cache_.find(graph, origins, lookup);
  }();
  const ScopedFloatMode running(float_mode);
  const int64_t now = counters.graph_runs.add();
  if (entry != nullptr) {
    entry->runs.add();
    entry->last_use.store(now, std::memory_order_relaxed);
    counters.compiled_ops.add(entry->operators);
  }
  std::optional<Verifier> verifier;
  if (options_.verify) verifier.emplace(graph, memory);

  const Plan* plan = entry != nullptr ? entry->plan.get() : nullptr;
  if (plan == nullptr || !try_to_run(*plan, graph, memory, lookup)) {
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
  if (frozen_ != nullptr) frozen_->forget();
  resources_.arenas.clear();
  throttle_.reset();
  history_.forget_paths();
  find_weights();
}

}  // namespace wick::detail
