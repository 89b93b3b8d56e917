#include "runtime/plan.h"

#include "runtime/linker.h"

namespace wick::detail {
namespace {

Recipes link_recipes(const schedule::Schedule& schedule, Evaluator& evaluator, KernelCache& kernels) {
  Recipes recipes;
  for (const schedule::Constant& constant : schedule.constants) {
    Recipe recipe = link(constant.sequence, evaluator, kernels);
    recipe.bytes = constant.bytes;
    recipes.push_back(std::make_shared<const Recipe>(std::move(recipe)));
  }
  return recipes;
}

}  // namespace

Plan::Plan(const schedule::Schedule& schedule, Evaluator& evaluator, KernelCache& kernels)
    : routine_(link(schedule.sequence, evaluator, kernels).routine),
      bindings_(link_recipes(schedule, evaluator, kernels)) {}

bool Plan::run(const GraphMemory& memory, const int64_t* values, Resources& resources) const {
  const std::shared_ptr<const Binding> binding = bindings_.find(memory, values, resources.constants);
  const auto constants = binding != nullptr ? std::span(binding->addresses) : std::span<char* const>();
  int64_t launches = 0;
  const bool is_complete = detail::run(routine_, {memory, constants, values, resources.arenas}, launches);
  resources.launches.add(launches);
  return is_complete;
}

std::vector<std::string> Plan::kernel_names() const {
  std::vector<std::string> names;
  for (const Routine::Step& step : routine_.steps) {
    std::visit(
        [&](const auto& work) {
          if constexpr (requires { work.name; }) names.push_back(work.name);
        },
        step);
  }
  return names;
}

}  // namespace wick::detail
