#include "compile/plan.h"

#include "compile/linker.h"
#include "runtime/heap_bytes.h"

namespace wick::detail {
namespace {

Recipes link_recipes(const schedule::Schedule& schedule, Evaluator& evaluator, KernelCache& kernels) {
  Recipes recipes;
  recipes.reserve(schedule.constants.size());
  for (const schedule::Constant& constant : schedule.constants) {
    recipes.push_back(std::make_shared<const Recipe>(link(constant, evaluator, kernels)));
  }
  return recipes;
}

}  // namespace

Plan::Plan(const schedule::Schedule& schedule, Evaluator& evaluator, KernelCache& kernels, bool is_timed)
    : routine_(link(schedule.sequence, evaluator, kernels)),
      bindings_(link_recipes(schedule, evaluator, kernels)),
      nanoseconds_(is_timed ? routine_.steps.size() : 0) {}

std::shared_ptr<const Binding> Plan::bind(const GraphMemory& memory, const int64_t* values,
                                          Resources& resources) const {
  if (!has_constants()) return nullptr;
  const std::shared_ptr<const Binding> known = find_binding(memory, values);
  return known != nullptr ? known : bindings_.add(memory, values, resources.constants);
}

bool Plan::run(const GraphMemory& memory, const int64_t* values, const Binding* binding, Resources& resources) const {
  const auto constants = binding != nullptr ? std::span(binding->addresses) : std::span<char* const>();
  int64_t launches = 0;
  const bool is_complete = detail::run(routine_, {memory, constants, values, resources.arenas, nanoseconds_}, launches);
  resources.launches.add(launches);
  return is_complete;
}

int64_t Plan::bytes() const {
  int64_t all = heap_bytes(routine_);
  for (const std::shared_ptr<const Recipe>& recipe : bindings_.recipes())
    all += heap_bytes(recipe->routine) + heap_bytes(recipe->text) + heap_bytes(recipe->numbers);
  return all;
}

std::vector<KernelSummary> Plan::kernels() const {
  std::vector<KernelSummary> all;
  for (size_t number = 0; number < routine_.steps.size(); ++number) {
    const std::string name(name_of(routine_.steps[number]));
    const std::chrono::nanoseconds time(nanoseconds_.empty() ? 0 : nanoseconds_[number].total());
    if (!name.empty()) all.push_back({name, time});
  }
  return all;
}

}  // namespace wick::detail
