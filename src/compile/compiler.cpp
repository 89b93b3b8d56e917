#include "compile/compiler.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "compile/lister.h"
#include "graph/print.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "ops/replay.h"
#include "support/budget.h"

namespace wick::detail {
namespace {

constexpr int64_t kWorkOfAnyGraph = 50'000'000;
constexpr int64_t kWorkPerTensor = 25'000;
constexpr int64_t kMostCompileBytes = 512 << 20;

std::vector<int64_t> slots_of(const ops::Graph& graph) {
  std::vector<int64_t> values;
  collect_slots(graph, values);
  return values;
}

Coding coding_for(Precision precision) {
  switch (precision) {
    case Precision::BFloat16: return Coding::BF16;
    case Precision::Int8: return Coding::Bytes;
    case Precision::Int4: return Coding::Nibbles;
    default: return Coding::F32;
  }
}

/// For exactly these integers. It runs on the reference backend.
std::shared_ptr<Version> version_without_plan(const Request& request) {
  Context context;
  const Slots slots(request.graph);
  const std::vector<Size> sizes = slots.symbolize(context, slots_of(request.graph), request.changed, Dynamic::Never);
  return std::make_shared<Version>(std::ssize(request.graph.nodes), GuardSet(slots, sizes, {}));
}

/// Where the rules need two sizes to be equal, it expresses one symbol by the others.
void solve(const ops::Graph& graph, Context& context, std::vector<Size>& sizes) {
  context.start_solving();
  ops::replay(graph, sizes, nullptr);
  for (Size& size : sizes) size = context.solved(size);
  context.stop_solving();
}

}  // namespace

std::shared_ptr<Version> Compiler::run_stages(const Request& request) {
  const ops::Graph& graph = request.graph;
  const Environment& environment = journal_.environment();
  Context context;
  const Slots slots(graph);
  std::vector<Size> sizes = slots.symbolize(context, slots_of(graph), request.changed, options_.dynamic);
  solve(graph, context, sizes);

  slots.assume_ranges(sizes);
  ir::Program program(context, environment.target, environment.skipped);
  program.precision = coding_for(options_.precision);
  ops::replay(graph, sizes, &program);
  std::optional<schedule::Schedule> schedule;
  if (options_.backend == Backend::Jit && program.target.isa != Isa::None)
    schedule = make_schedule(program, request.id);

  const size_t guard_count = context.guards().size();
  const auto is_compiled = [](const ops::Graph::Node& node) { return node.op->callee == nullptr; };
  auto version = std::make_shared<Version>(std::ranges::count_if(graph.nodes, is_compiled),
                                           GuardSet(slots, sizes, context.guards()));
  if (schedule)
    version->plan = std::make_unique<Plan>(*schedule, version->guards.evaluator(), kernels_, options_.profile);
  if (program.has_rounded_weights) version->deviation.emplace();
  if (context.guards().size() != guard_count)
    throw std::logic_error("the backend made an assumption that is not guarded");
  version->guards.evaluator().seal();
  if (options_.profile) {
    GraphListing listing{.nodes = list_nodes(graph, slots), .kernels = {}};
    if (schedule) listing.kernels = list_kernels(graph, schedule->sequence, program.target.isa);
    version->listing = std::make_shared<const GraphListing>(std::move(listing));
  }
  return version;
}

schedule::Schedule Compiler::make_schedule(ir::Program& program, int64_t id) {
  std::string shown;
  const auto show = [&](std::string_view stage) {
    if (!journal_.logs(Topic::Program)) return;
    if (const std::string before = std::exchange(shown, to_string(program)); shown != before)
      journal_.log(absl::StrCat("program of graph ", id, ", after ", stage, ":\n", shown));
    verify(program);
  };
  show("lowering");
  schedule::Schedule schedule =
      schedule::make_schedule(program, [&](ir::Pass pass) { show(ir::kPassNames[static_cast<size_t>(pass)]); });
  if (journal_.logs(Topic::Schedule)) journal_.log(absl::StrCat("schedule of graph ", id, ":\n", to_string(schedule)));
  verify(program);
  verify(program, schedule);
  return schedule;
}

std::shared_ptr<Version> Compiler::compile_within_budget(const Request& request) {
  const int64_t tensors = std::max(std::ssize(request.graph.tensors), std::ssize(request.graph.nodes));
  const Budget budget(kWorkOfAnyGraph + kWorkPerTensor * tensors, kMostCompileBytes);
  const auto start = std::chrono::steady_clock::now();
  const absl::Cleanup count = [&] {
    journal_.counters.compile_work.add(budget.work());
    journal_.counters.compile_nanoseconds.add(
        std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
  };
  return run_stages(request);
}

void Compiler::note_failure(std::string_view reason, std::string_view hint) {
  journal_.counters.failed_compiles.add();
  const Cause cause{EventKind::Note, reason, hint};
  if (options_.background) return journal_.warn_of(cause);  // No call is there to show it.
  journal_.record(cause, nullptr);
}

std::shared_ptr<Version> Compiler::compile(const Request& request) {
  if (journal_.logs(Topic::Graphs)) journal_.log(absl::StrCat("graph ", request.id, ":\n", to_string(request.graph)));
  const auto note = [&](const std::exception& error, std::string_view hint) {
    note_failure(absl::StrCat("graph ", request.id, " could not be compiled (", error.what(), ")"), hint);
  };
  std::shared_ptr<Version> version;
  try {
    version = compile_within_budget(request);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const OverBudget& error) {
    // Other sizes would only spend the budget again.
    note(error,
         "It runs on the reference backend, at all sizes that no earlier version covers. A call of "
         "wick::graph_break() divides it.");
    version = std::make_shared<Version>(std::ssize(request.graph.nodes), GuardSet());
  } catch (const std::exception& error) {
    note(error, "It runs on the reference backend.");
    version = version_without_plan(request);
  }
  if (journal_.logs(Topic::Guards)) {
    journal_.log(absl::StrCat("guards of graph ", request.id, ":\n  ", absl::StrJoin(version->guards.lines(), "\n  ")));
  }
  return version;
}

}  // namespace wick::detail
