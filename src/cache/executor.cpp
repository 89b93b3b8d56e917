#include "cache/executor.h"

#include "graph/operator.h"
#include "reference/reference.h"
#include "reference/verifier.h"
#include "watch/loan.h"

namespace wick::detail {
namespace {

/// A plan stops only before its last step, so a write that ends the graph never has to be taken back.
size_t early_writes(const ops::Graph& graph) {
  const ops::Tensor* last = graph.writes.empty() ? nullptr : written_by(graph, graph.nodes.back());
  return graph.writes.size() - (last != nullptr && last->is_input_data ? 1 : 0);
}

std::unique_ptr<const ops::Graph> early_writes_alone(const ops::Graph& graph) {
  auto part = std::make_unique<ops::Graph>();
  part->writes.assign(graph.writes.begin(), graph.writes.begin() + static_cast<ptrdiff_t>(early_writes(graph)));
  part->inputs.resize(graph.inputs.size());
  for (const ops::Tensor& write : part->writes) {
    part->inputs[write.home] = static_cast<ops::TensorId>(part->tensors.size());
    part->tensors.push_back(graph.tensors[graph.inputs[write.home]]);
  }
  return part;
}

/// `run` says whether the plan has come to its end. If not, the inputs are put back as they were.
bool attempt(const std::optional<Snapshot>& before, bool has_writes, const auto& run) {
  try {
    if (run()) return true;
  } catch (const std::exception&) {
    // LibTorch needs less memory at once than a plan with its arena and constants, so it may yet succeed.
    if (has_writes) throw;
  }
  if (before) before->restore();
  return false;
}

}  // namespace

/// All that another thread needs to compile a graph and pack its weights.
struct Executor::Errand {
  Errand(ops::Graph missed, const GraphMemory& memory, int64_t call)
      : graph(std::move(missed)),
        inputs(memory.inputs.begin(), memory.inputs.end()),
        serials(memory.serials.begin(), memory.serials.end()),
        loan(memory.frozen_storages) {
    lookup.call = call;
    lookup.site = find_call_site();
  }

  ops::Graph graph;
  Lookup lookup;
  std::vector<char*> inputs;  // Only the frozen ones are still valid.
  std::vector<int64_t> serials;
  Loan loan;
};

Executor::Executor(const Options& options, Journal& journal)
    : options_(options),
      journal_(journal),
      cache_(options, journal),
      resources_{.arenas = ArenaPool(journal.counters.memory_bytes),
                 .constants = {journal.counters.memory_bytes, [this] { return frozen_.live_weights(); }},
                 .launches = journal.counters.kernel_launches} {}

bool Executor::try_to_run(const std::shared_ptr<Version>& version, const ops::Graph& graph, const GraphMemory& memory,
                          const Lookup& lookup, Shortcut* shortcut) {
  const Plan& plan = *version->plan;
  std::optional<Snapshot> before;
  if (plan.may_stop() && early_writes(graph) > 0) before.emplace(graph, memory, early_writes(graph));
  return attempt(before, !graph.writes.empty(), [&] {
    const std::shared_ptr<const Binding> binding = plan.bind(memory, lookup.values.data(), resources_);
    if (shortcut != nullptr && !options_.verify) {
      *shortcut = {version,
                   binding,
                   lookup.values,
                   graph.float_mode,
                   !graph.writes.empty(),
                   before ? early_writes_alone(graph) : nullptr};
    }
    return plan.run(memory, lookup.values.data(), binding.get(), resources_);
  });
}

std::shared_ptr<Version> Executor::find_ready(const ops::Graph& graph, const GraphMemory& memory, Lookup& lookup) {
  std::shared_ptr<Version> version =
      cache_.is_sealed() ? cache_.find(graph, lookup) : cache_.find_without_compiling(graph, lookup);
  const Plan* plan = version != nullptr ? version->plan.get() : nullptr;
  const bool needs_packing = plan != nullptr && plan->has_constants() &&
                             plan->find_binding(memory, lookup.values.data()) == nullptr &&
                             Loan::can_keep(memory.frozen_storages);
  if (!needs_packing && (version != nullptr || cache_.is_sealed())) return version;
  const size_t key = absl::HashOf(lookup.structure, lookup.slots, absl::MakeConstSpan(memory.serials));
  if (background_.accepts(key))
    background_.add(key, [this, errand = std::make_shared<Errand>(graph, memory, lookup.call)] { prepare(*errand); });
  return nullptr;
}

void Executor::prepare(Errand& errand) noexcept {
  try {
    const ScopedFloatMode compiling(FloatMode::Usual);
    const std::shared_ptr<Version> version = cache_.find(errand.graph, errand.lookup);
    if (version == nullptr || version->plan == nullptr) return;
    const ScopedFloatMode packing(errand.graph.float_mode);
    errand.loan.use(
        [&] { version->plan->bind({errand.inputs, {}, errand.serials}, errand.lookup.values.data(), resources_); });
  } catch (const std::exception&) {  // The compiler has dealt with any other cause.
    cache_.note_lack_of_memory();
  }
}

void Executor::count_run(Version* version) {
  const int64_t now = journal_.counters.graph_runs.add();
  if (version == nullptr) return;
  version->runs.add();
  version->last_use.store(now, std::memory_order_relaxed);
  journal_.counters.compiled_ops.add(version->operators);
}

Executor::Outcome Executor::rerun(const Shortcut& shortcut, const GraphMemory& memory) {
  const std::shared_ptr<Version> version = shortcut.version.lock();
  const std::shared_ptr<const Binding> binding = shortcut.binding.lock();
  if (version == nullptr || (binding == nullptr && version->plan->has_constants())) return Outcome::Expired;
  count_run(version.get());
  const ScopedFloatMode running(shortcut.float_mode);
  std::optional<Snapshot> before;
  if (shortcut.undoing != nullptr) before.emplace(*shortcut.undoing, memory, shortcut.undoing->writes.size());
  const auto run = [&] { return version->plan->run(memory, shortcut.values.data(), binding.get(), resources_); };
  return attempt(before, shortcut.has_writes, run) ? Outcome::Done : Outcome::Stopped;
}

void Executor::finish(const ops::Graph& graph, const GraphMemory& memory) {
  const ScopedFloatMode running(graph.float_mode);
  journal_.counters.reference_runs.add();
  run_reference(graph, memory, options_.verify);
}

void Executor::run(const ops::Graph& graph, const GraphMemory& memory, Lookup& lookup, Shortcut* shortcut) {
  const std::shared_ptr<Version> version = [&] {
    const ScopedFloatMode compiling(FloatMode::Usual);  // The code serves every mode.
    return options_.background ? find_ready(graph, memory, lookup) : cache_.find(graph, lookup);
  }();
  const ScopedFloatMode running(graph.float_mode);
  count_run(version.get());
  std::optional<Verifier> verifier;
  if (options_.verify) verifier.emplace(graph, memory);

  const Plan* plan = version != nullptr ? version->plan.get() : nullptr;
  if (plan == nullptr || !try_to_run(version, graph, memory, lookup, shortcut)) finish(graph, memory);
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

void Executor::seal() {
  background_.wait();  // For the calls that have warmed it up.
  cache_.seal();
}

void Executor::reset() {
  background_.cancel();
  cache_.reset();
  frozen_.forget();
  resources_.arenas.clear();
}

}  // namespace wick::detail
