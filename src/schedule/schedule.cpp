#include "schedule/schedule.h"

#include <absl/strings/str_join.h>

#include "schedule/fusion.h"
#include "schedule/loop_nest.h"
#include "schedule/loop_shaping.h"
#include "schedule/memory.h"

namespace wick::schedule {
namespace {

std::string name_of(const FusedKernel& fused) {
  constexpr size_t kMostNames = 6;
  std::vector<std::string_view> names;
  for (const std::string_view origin : fused.origins) {
    if (std::ranges::find(names, origin) == names.end()) names.push_back(origin);
  }
  if (names.size() > kMostNames) {
    names.erase(names.begin() + kMostNames - 1, names.end() - 1);
    names[kMostNames - 2] = "...";
  }
  return absl::StrJoin(names, "+");
}

Launch make_launch(ir::Program& program, FusedKernel fused, int lanes) {
  shape_loops(program, fused.stores);
  Launch launch = build_loop_nest(program, fused, lanes);
  launch.name = name_of(fused);
  ir::verify(launch.kernel);
  return launch;
}

}  // namespace

Schedule make_schedule(ir::Program& program, int lanes) {
  Schedule schedule;
  for (FusedStep& step : fuse(program)) {
    std::visit(
        [&]<class T>(T& work) {
          if constexpr (std::is_same_v<T, FusedKernel>) {
            schedule.steps.emplace_back(make_launch(program, std::move(work), lanes));
          } else {
            schedule.steps.emplace_back(work);
          }
        },
        step);
  }
  plan_memory(program, schedule);
  return schedule;
}

}  // namespace wick::schedule
