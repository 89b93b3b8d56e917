#include <absl/strings/str_cat.h>

#include <map>

#include "schedule/memory.h"

namespace wick::schedule {
namespace {

void verify(const ir::Program& program, const Sequence& sequence) {
  struct Tenant {
    int64_t end;
    int last_step;
  };
  const HashMap<ir::BufferId, int> last_steps = last_steps_of(sequence);
  std::map<int64_t, Tenant> tenants;  // By where they begin in the arena.
  HashSet<ir::BufferId> seen;
  for (int step = 0; step < std::ssize(sequence.steps); ++step) {
    for (const ir::BufferId buffer : buffers_of(sequence.steps[step])) {
      const auto require = [&](bool condition, const char* fault) {
        if (!condition) throw std::logic_error(absl::StrCat("b", buffer, " of step ", step, " ", fault));
      };
      require(sequence.places.contains(buffer), "has no place");
      const Place& place = sequence.places.at(buffer);
      const int64_t begin = place.arena_offset.hint();
      const int64_t end = begin + program.buffers[buffer].bytes.hint();
      if (place.kind != ir::Buffer::Kind::Temporary || !seen.insert(buffer) || begin == end) continue;
      require(begin % kAlignment == 0 && end <= sequence.arena_bytes.hint(), "is not aligned inside the arena");
      for (auto after = tenants.lower_bound(end); after != tenants.begin() && std::prev(after)->second.end > begin;) {
        require(std::prev(after)->second.last_step < step, "overlaps a buffer that is still needed");
        tenants.erase(std::prev(after));
      }
      tenants[begin] = {end, last_steps.at(buffer)};
    }
  }
}

}  // namespace

void verify(const ir::Program& program, const Schedule& schedule) {
  verify(program, schedule.sequence);
  for (const Constant& constant : schedule.constants) verify(program, constant.sequence);
}

}  // namespace wick::schedule
