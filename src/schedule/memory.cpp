#include "schedule/memory.h"

#include <set>

namespace wick::schedule {
namespace {

/// The parts of the arena. Each holds one buffer at a time.
class Regions {
 public:
  /// Gives a buffer the free region nearest in size, or a new one.
  int occupy(Size bytes, int first_step, int last_step) {
    for (; !busy_.empty() && busy_.begin()->first < first_step; busy_.erase(busy_.begin()))
      free_.emplace(sizes_[busy_.begin()->second].hint(), busy_.begin()->second);
    if (free_.empty()) {
      free_.emplace(bytes.hint(), sizes_.size());
      sizes_.push_back(bytes);
    }
    const int region = free_.extract(nearest_free(bytes.hint())).value().second;
    sizes_[region] = abbreviated(max(sizes_[region], bytes));
    busy_.emplace(last_step, region);
    return region;
  }

  [[nodiscard]] const std::vector<Size>& sizes() const { return sizes_; }

 private:
  using Order = std::set<std::pair<int64_t, int>>;

  [[nodiscard]] Order::const_iterator nearest_free(int64_t bytes) const {
    const auto larger = free_.lower_bound({bytes, 0});
    if (larger == free_.begin()) return larger;
    const auto smaller = free_.lower_bound({std::prev(larger)->first, 0});
    if (larger == free_.end()) return smaller;
    const auto misfit = [&](auto region) { return std::pair(std::abs(region->first - bytes), region->second); };
    return misfit(smaller) < misfit(larger) ? smaller : larger;
  }

  std::vector<Size> sizes_;
  Order free_;  // By size.
  Order busy_;  // By the last step that needs them.
};

}  // namespace

HashMap<ir::BufferId, int> last_steps_of(const Sequence& sequence) {
  HashMap<ir::BufferId, int> last_steps;
  for (int step = 0; step < std::ssize(sequence.steps); ++step) {
    for (const ir::BufferId buffer : buffers_of(sequence.steps[step])) last_steps[buffer] = step;
  }
  return last_steps;
}

void plan_memory(const ir::Program& program, Sequence& sequence) {
  const HashMap<ir::BufferId, int> last_steps = last_steps_of(sequence);
  Regions regions;
  std::vector<std::pair<ir::BufferId, int>> tenants;
  for (int step = 0; step < std::ssize(sequence.steps); ++step) {
    for (const ir::BufferId id : buffers_of(sequence.steps[step])) {
      const ir::Buffer& buffer = program.buffers[id];
      const bool is_new = sequence.places.try_emplace(id, Place{buffer.kind, buffer.source, 0}).second;
      if (!is_new || buffer.kind != ir::Buffer::Kind::Temporary) continue;
      tenants.emplace_back(
          id, regions.occupy(buffer.bytes, step, program.runs(ir::Pass::Reuse) ? last_steps.at(id) : INT32_MAX));
    }
  }
  std::vector<Size> starts;
  for (const Size bytes : regions.sizes()) {
    starts.push_back(sequence.arena_bytes);
    sequence.arena_bytes = abbreviated(sequence.arena_bytes + aligned(bytes));
  }
  for (const auto& [buffer, region] : tenants) sequence.places.at(buffer).arena_offset = starts[region];
}

}  // namespace wick::schedule
