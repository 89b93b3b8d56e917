#include "guard/compile.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "guard/lister.h"
#include "ops/print.h"
#include "ops/replay.h"
#include "symbolic/budget.h"

namespace wick::detail {
namespace {

constexpr int64_t kWorkOfAnyGraph = 50'000'000;
constexpr int64_t kWorkPerTensor = 25'000;
constexpr int64_t kMostCompileBytes = 512 << 20;

/// An entry for exactly these integers, which runs on the reference backend.
std::shared_ptr<Entry> reference_entry(const Request& request) {
  Context context;
  const Slots slots(request.graph, request.origins);
  const std::vector<Size> sizes =
      slots.symbolize(context, request.slots, std::vector<bool>(request.slots.size()), Dynamic::Never);
  return std::make_shared<Entry>(std::ssize(request.graph.nodes), GuardSet(slots, sizes, {}));
}

}  // namespace

std::shared_ptr<Entry> Compiler::try_compile(const Request& request, const std::vector<bool>& changed) {
  Context context;
  const Slots slots(request.graph, request.origins);
  std::vector<Size> sizes = slots.symbolize(context, request.slots, changed, options_.dynamic);
  context.start_solving();
  ops::replay(request.graph, sizes, nullptr);
  for (Size& size : sizes) size = context.solved(size);
  context.stop_solving();

  slots.assume_ranges(sizes);
  ir::Program program(context);
  ops::replay(request.graph, sizes, &program);
  std::optional<schedule::Schedule> schedule;
  if (kernels_.isa() != x86::Isa::None) schedule = schedule::make_schedule(program, lanes_of(kernels_.isa()));

  const size_t guard_count = context.guards().size();
  auto entry = std::make_shared<Entry>(std::ssize(request.graph.nodes), GuardSet(slots, sizes, context.guards()));
  if (schedule) entry->plan = std::make_unique<Plan>(*schedule, entry->guards.evaluator(), kernels_, options_.profile);
  if (context.guards().size() != guard_count)
    throw std::logic_error("the backend made an assumption that is not guarded");
  entry->guards.evaluator().seal();
  if (options_.profile) {
    GraphListing listing{.nodes = list_nodes(request.graph, slots), .kernels = {}};
    if (schedule) listing.kernels = list_kernels(request.graph, schedule->sequence, kernels_.isa());
    entry->listing = std::make_shared<const GraphListing>(std::move(listing));
  }
  return entry;
}

std::shared_ptr<Entry> Compiler::compile_within_budget(const Request& request, const std::vector<bool>& changed) {
  const int64_t tensors = std::max(std::ssize(request.graph.tensors), std::ssize(request.graph.nodes));
  const Budget budget(kWorkOfAnyGraph + kWorkPerTensor * tensors, kMostCompileBytes);
  const auto start = std::chrono::steady_clock::now();
  const absl::Cleanup count = [&] {
    journal_.counters.compile_work.add(budget.work());
    journal_.counters.compile_nanoseconds.add(
        std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
  };
  return try_compile(request, changed);
}

std::shared_ptr<Entry> Compiler::compile(const Request& request, int64_t graph_id, const std::vector<bool>& changed) {
  if (journal_.logs(Topic::Graphs)) journal_.log(absl::StrCat("graph ", graph_id, ":\n", to_string(request.graph)));
  const auto note_failure = [&](const std::exception& error, std::string_view hint) {
    const std::string reason = absl::StrCat("graph ", graph_id, " could not be compiled (", error.what(), ")");
    journal_.record({EventKind::Note, reason, hint}, nullptr);
  };
  std::shared_ptr<Entry> entry;
  try {
    entry = compile_within_budget(request, changed);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const OverBudget& error) {
    // Other sizes would only spend the budget again.
    note_failure(error,
                 "It runs on the reference backend, at all sizes that no earlier version covers. A call of "
                 "wick::graph_break() divides it.");
    entry = std::make_shared<Entry>(std::ssize(request.graph.nodes), GuardSet());
  } catch (const std::exception& error) {
    note_failure(error, "It runs on the reference backend.");
    entry = reference_entry(request);
  }
  if (journal_.logs(Topic::Guards)) {
    journal_.log(absl::StrCat("guards of graph ", graph_id, ":\n  ", absl::StrJoin(entry->guards.lines(), "\n  ")));
  }
  return entry;
}

}  // namespace wick::detail
