#include "schedule/memory.h"

#include <algorithm>

#include "symbolic/bounds.h"

namespace wick::schedule {
namespace {

struct Region {
  Size bytes;
  int busy_until;
};

std::vector<ir::BufferId> buffers_of(const Step& step) {
  if (const auto* product = std::get_if<ir::Product>(&step)) {
    return {product->target.buffer, product->left.buffer, product->right.buffer};
  }
  if (const auto* check = std::get_if<ir::Check>(&step)) return {check->flag};
  std::vector<ir::BufferId> buffers;
  for (const Pointer& pointer : std::get<Launch>(step).pointers) {
    if (pointer.buffer != kScratch) buffers.push_back(pointer.buffer);
  }
  return buffers;
}

/// The free region nearest in size, or a new one.
int choose_region(std::vector<Region>& regions, Size bytes, int now) {
  const auto misfit = [&](const Region& region) {
    return region.busy_until >= now ? INT64_MAX : std::abs(region.bytes.hint() - bytes.hint());
  };
  const auto best = std::ranges::min_element(regions, {}, misfit);
  if (best != regions.end() && best->busy_until < now) return static_cast<int>(best - regions.begin());
  regions.push_back({bytes, now});
  return static_cast<int>(regions.size()) - 1;
}

}  // namespace

void plan_memory(const ir::Program& program, Schedule& schedule) {
  std::vector<int> last_use(program.buffers.size());
  for (int step = 0; step < std::ssize(schedule.steps); ++step) {
    for (const ir::BufferId buffer : buffers_of(schedule.steps[step])) last_use[buffer] = step;
  }

  std::vector<Region> regions;
  std::vector<int> region_of(program.buffers.size(), -1);
  for (int step = 0; step < std::ssize(schedule.steps); ++step) {
    for (const ir::BufferId buffer : buffers_of(schedule.steps[step])) {
      if (program.buffers[buffer].kind != ir::Buffer::Kind::Temporary || region_of[buffer] >= 0) continue;
      const Size bytes = program.buffers[buffer].bytes;
      region_of[buffer] = choose_region(regions, bytes, step);
      Region& region = regions[region_of[buffer]];
      region = {max(region.bytes, bytes), last_use[buffer]};
    }
  }

  std::vector<Size> starts;
  for (const Region& region : regions) {
    starts.push_back(schedule.arena_bytes);
    schedule.arena_bytes += aligned(region.bytes);
  }
  for (const int region : region_of) schedule.arena_offsets.push_back(region < 0 ? 0 : starts[region]);
}

}  // namespace wick::schedule
