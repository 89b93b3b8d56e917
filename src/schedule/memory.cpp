#include "schedule/memory.h"

#include <algorithm>

#include "symbolic/bounds.h"

namespace wick::schedule {
namespace {

struct Region {
  Size bytes;
  int busy_until;
};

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

void plan_memory(const ir::Program& program, Sequence& sequence) {
  absl::flat_hash_map<ir::BufferId, int> last_use;
  for (int step = 0; step < std::ssize(sequence.steps); ++step) {
    for (const ir::BufferId buffer : buffers_of(sequence.steps[step])) last_use[buffer] = step;
  }
  std::vector<Region> regions;
  std::vector<std::pair<ir::BufferId, int>> tenants;
  for (int step = 0; step < std::ssize(sequence.steps); ++step) {
    for (const ir::BufferId id : buffers_of(sequence.steps[step])) {
      const ir::Buffer& buffer = program.buffers[id];
      const bool is_new = sequence.places.try_emplace(id, Place{buffer.kind, buffer.source, 0}).second;
      if (!is_new || buffer.kind != ir::Buffer::Kind::Temporary) continue;
      tenants.emplace_back(id, choose_region(regions, buffer.bytes, step));
      Region& region = regions[tenants.back().second];
      region = {max(region.bytes, buffer.bytes), last_use[id]};
    }
  }
  std::vector<Size> starts;
  for (const Region& region : regions) {
    starts.push_back(sequence.arena_bytes);
    sequence.arena_bytes += aligned(region.bytes);
  }
  for (const auto& [buffer, region] : tenants) sequence.places.at(buffer).arena_offset = starts[region];
}

}  // namespace wick::schedule
