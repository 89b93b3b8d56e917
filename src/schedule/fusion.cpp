// The fuser walks the stages from last to first, so that it knows every reader of a stage when it gets there.
// A stage that nobody reads is dropped. Otherwise, in order of preference, it is
//
//   inlined:  its readers compute it, and it never reaches memory;
//   merged:   its first reader computes it, and also stores it for the others;
//   joined:   it is one more result of the next kernel, which has the same shape; or
//   a kernel of its own.
//
// A reduction is an expression like any other. Inlined into a consumer, it moves out of the loops that it does not
// depend on, which is how softmax becomes three passes over a row in one kernel.
//
// Invariants: an expensive value is computed no more often than eager computes it, and no load moves past an Update
// that may change what it reads.
#include "schedule/fusion.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "ir/value.h"
#include "schedule/group.h"
#include "schedule/loops.h"

namespace wick::schedule {
namespace {

using ir::BufferId;
using ir::Node;
using ir::NodeId;
using ir::Op;

constexpr int kCheap = 6;  // Up to this cost, computing a value again is no dearer than storing and loading it.
constexpr int kMostWeight = 600;
constexpr size_t kMostStores = 12;
constexpr int kNever = INT32_MAX;

/// What the fuser needs to know of a Define.
struct Traits {
  int weight = 0;
  int cost = 0;                // With the producers that it would bring along.
  int64_t reduced_volume = 0;  // Of its largest reduction, if it has one.
  bool is_piecewise = false;
  bool is_sequential = false;  // It has a running sum, which needs its own loop.
  std::vector<BufferId> reads;
};

bool is_piecewise(Size size) {
  bool found = false;
  for_each_atom(size, [&](const Atom& atom) {
    found |= atom.variables != 0 && (atom.kind == Atom::Kind::Min || atom.kind == Atom::Kind::Max);
  });
  return found;
}

/// The loops down to the innermost of `variables`, which is where a value that depends on them is computed.
Variables loops_down_to(Variables loops, VariableSet variables) {
  while (!loops.empty() && (loops.back()->variables & variables) == 0) loops.pop_back();
  return loops;
}

class Fuser {
 public:
  explicit Fuser(ir::Program& program)
      : program_(program),
        dag_(program.dag),
        uses_(program.buffers.size()),
        needed_in_memory_at_(program.buffers.size(), kNever),
        traits_(program.buffers.size()) {}

  std::vector<FusedStep> run() && {
    find_traits();
    for (position_ = static_cast<int>(program_.stages.size()) - 1; position_ >= 0; --position_) {
      std::visit([&](const auto& work) { place(work); }, program_.stages[position_]);
    }
    std::vector<FusedStep> steps;
    for (const Placed& placed : placed_ | std::views::reverse) append(steps, placed);
    return steps;
  }

 private:
  using Placed = std::variant<int, ir::Product, ir::Check>;  // An int is a group.

  void find_traits() {
    std::vector<bool> is_stored(program_.buffers.size());
    for (size_t buffer = 0; buffer < is_stored.size(); ++buffer) is_stored[buffer] = program_.buffers[buffer].is_pinned;
    for (const ir::Stage& stage : program_.stages) {
      if (const auto* product = std::get_if<ir::Product>(&stage)) {
        is_stored[product->left.buffer] = is_stored[product->right.buffer] = true;
      } else if (const auto* update = std::get_if<ir::Update>(&stage)) {
        is_stored[dag_[update->store].buffer()] = true;
      }
    }
    for (const ir::Stage& stage : program_.stages) {
      const auto* define = std::get_if<ir::Define>(&stage);
      if (define == nullptr) continue;
      Traits& traits = traits_[define->target.buffer];
      for (const NodeId id : dag_.reachable({&define->store, 1})) {
        const Node& node = dag_[id];
        int cost = dag_.cost(id);
        if (node.op == Op::Load) {
          traits.reads.push_back(node.buffer());
          if (!is_stored[node.buffer()] && !is_result(node.buffer()) && traits_[node.buffer()].weight > 0) {
            cost = traits_[node.buffer()].cost;
          }
        }
        if (is_reduction(node.op)) {
          traits.reduced_volume = std::max(traits.reduced_volume, volume_of(variables_in(node.domain)).hint());
        }
        traits.is_piecewise |= is_piecewise(node.index);
        traits.is_sequential |= node.op == Op::RunningSum;
        traits.cost = std::min(traits.cost + cost, 1000);
        traits.weight += node.free != 0 || node.op == Op::Store ? 1 : 0;
      }
    }
  }

  [[nodiscard]] bool is_result(BufferId buffer) const {
    return program_.buffers[buffer].kind != ir::Buffer::Kind::Temporary;
  }
  [[nodiscard]] bool must_be_stored(BufferId buffer) const {
    return is_result(buffer) || needed_in_memory_at_[buffer] != kNever;
  }
  [[nodiscard]] bool is_needed(BufferId buffer) const { return must_be_stored(buffer) || !uses_[buffer].empty(); }

  void place(const ir::Check& check) {
    needed_in_memory_at_[check.flag] = position_;
    placed_.emplace_back(check);
  }

  void place(const ir::Product& product) {
    if (!is_needed(product.target.buffer)) return;
    needed_in_memory_at_[product.left.buffer] = needed_in_memory_at_[product.right.buffer] = position_;
    placed_.emplace_back(product);
  }

  void place(const ir::Update& update) {
    const BufferId buffer = dag_[update.store].buffer();
    if (!is_needed(buffer)) return;
    needed_in_memory_at_[buffer] = position_;
    updates_.push_back(start_group(update.store, update.origin));
  }

  void place(const ir::Define& define) {
    if (!is_needed(define.target.buffer)) return;
    const bool can_move =
        !traits_[define.target.buffer].is_sequential && !program_.buffers[define.target.buffer].is_pinned;
    if (can_move && (try_inline(define) || try_merge(define) || try_join(define))) return;
    groups_[start_group(define.store, define.origin)].weight = traits_[define.target.buffer].weight;
  }

  int start_group(NodeId store, ir::Origin origin) {
    const int index = static_cast<int>(groups_.size());
    Group& group = groups_.emplace_back(program_, position_, store);
    group.add_origin(origin);
    add_uses(group.stores()[0], {index, ir::kNoNode, group.loops(), false});
    placed_.emplace_back(index);
    return index;
  }

  void add_uses(NodeId root, const Use& place) {
    groups_[place.group].for_each_use(root, place, [&](const Use& use) {
      std::vector<Use>& uses = uses_[dag_[use.load].buffer()];
      if (std::ranges::find(uses, use) == uses.end()) uses.push_back(use);
    });
  }

  bool try_inline(const ir::Define& define) {
    const std::vector<Use> uses = uses_[define.target.buffer];
    if (must_be_stored(define.target.buffer) || !can_compute_at(define, uses)) return false;
    for (const Use& use : uses) compute_at(define, use);
    return true;
  }

  bool try_merge(const ir::Define& define) {
    const BufferId buffer = define.target.buffer;
    if (uses_[buffer].empty()) return false;
    const Use first = *std::ranges::max_element(uses_[buffer], {}, &Use::group);
    Group& group = groups_[first.group];
    if (group.position() >= needed_in_memory_at_[buffer] || !has_room_for_store(group)) return false;

    std::vector<Use> uses;
    std::ranges::copy_if(uses_[buffer], std::back_inserter(uses),
                         [&](const Use& use) { return use.group == first.group; });
    Node store = dag_[first.load];
    store.op = Op::Store;
    store.operands[0] = first.load;
    store.domain = domain_of(variables_in(store.index));
    const Variables loops = loops_of(store);
    const bool covers_buffer = store.dtype == define.target.layout.dtype && same(store.index, dense_index(loops)) &&
                               same(volume_of(loops), define.target.layout.numel());
    const bool has_one_load = std::ranges::all_of(uses, [&](const Use& use) { return use.load == first.load; });
    // An update may overwrite what the stage reads, so each element must be stored in the update's own iteration.
    const bool keeps_step = !group.is_update() || loops == group.loops();
    if (!covers_buffer || !has_one_load || !keeps_step || !can_compute_at(define, uses)) return false;
    for (const Use& use : uses) compute_at(define, use);
    group.add_store(dag_.add(store));
    return true;
  }

  bool try_join(const ir::Define& define) {
    const BufferId buffer = define.target.buffer;
    const int* next = placed_.empty() ? nullptr : std::get_if<int>(&placed_.back());
    if (next == nullptr || std::ranges::count(uses_[buffer], *next, &Use::group) != 0) return false;
    Group& group = groups_[*next];
    Node store = dag_[define.store];
    const auto same_extent = [](const Atom* a, const Atom* b) { return same(extent_of(a), extent_of(b)); };
    if (group.is_update() || !has_room_for_store(group) || group.weight + traits_[buffer].weight > kMostWeight ||
        !std::ranges::equal(loops_of(store), group.loops(), same_extent)) {
      return false;
    }
    store.index = dense_index(group.loops());
    store.domain = domain_of(group.loops());
    store.operands[0] = group.instantiate(define, store.index);
    group.add_store(dag_.add(store));
    adopt(define, store.operands[0], {*next, ir::kNoNode, group.loops(), false});
    return true;
  }

  static bool has_room_for_store(const Group& group) { return group.stores().size() < kMostStores; }

  void compute_at(const ir::Define& define, const Use& use) {
    Group& group = groups_[use.group];
    const Node load = dag_[use.load];
    const NodeId value = bitcast(ir::Value(dag_, group.instantiate(define, load.index)), load.dtype).id();
    group.replace(use.load, value);
    adopt(define, value, use);
  }

  void adopt(const ir::Define& define, NodeId value, const Use& place) {
    groups_[place.group].weight += traits_[define.target.buffer].weight;
    groups_[place.group].add_origin(define.origin);
    add_uses(value, place);
  }

  bool can_compute_at(const ir::Define& define, const std::vector<Use>& uses) {
    const Traits& traits = traits_[define.target.buffer];
    if (traits.cost > kCheap && repeats_work(define, uses)) return false;
    return std::ranges::all_of(uses, [&](const Use& use) {
      return reads_elements(define, dag_[use.load]) && groups_[use.group].weight + traits.weight <= kMostWeight &&
             !(traits.is_piecewise && use.is_in_reduction) &&
             (traits.reduced_volume == 0 || can_reduce_at(define, use)) && !crosses_update(define, use);
    });
  }

  /// Whether a load takes whole elements of the stage, at places that are known without data.
  static bool reads_elements(const ir::Define& define, const Node& load) {
    const Dtype dtype = define.target.layout.dtype;
    const bool is_bitcast = bytes_of(load.dtype) == bytes_of(dtype) && load.dtype != Dtype::Bool;
    return load.data_offset() == ir::kNoNode && (load.dtype == dtype || is_bitcast);
  }

  [[nodiscard]] bool repeats_work(const ir::Define& define, const std::vector<Use>& uses) const {
    const int64_t elements = define.target.layout.numel().hint();
    absl::flat_hash_map<std::pair<int, NodeId>, int64_t> evaluations;
    for (const Use& use : uses) {
      const Node& load = dag_[use.load];
      const Variables loops = loops_down_to(use.loops, load.free);
      const int64_t trips = volume_of(loops).hint();
      // A clamped index belongs to one piece of a cat or a pad, and the loop will be cut to that piece.
      const bool is_piece = !use.is_in_reduction && is_piecewise(load.index) && set_of(loops) == load.free;
      int64_t& count = evaluations[{use.group, use.load}];
      count = std::max(count, is_piece ? std::min(trips, elements) : trips);
    }
    int64_t total = 0;
    for (const auto& [place, count] : evaluations) total += count;
    // A reduction reorders the loops around it, so what counts for it is the variables that it depends on.
    if (traits_[define.target.buffer].reduced_volume != 0 && evaluations.size() == 1) {
      total = volume_of(variables_in(dag_[uses[0].load].index)).hint();
    }
    return total > elements;
  }

  [[nodiscard]] bool can_reduce_at(const ir::Define& define, const Use& use) const {
    const Group& group = groups_[use.group];
    const VariableSet free = dag_[use.load].free;
    if (!group.can_hoist(free)) return false;
    // Reordering the consumer's loops pays only if the reduction does as much work as the consumer.
    const bool keeps_order = set_of(loops_down_to(group.loops(), free)) == free;
    const int64_t work = define.target.layout.numel().hint() * traits_[define.target.buffer].reduced_volume;
    return keeps_order || work >= volume_of(group.loops()).hint();
  }

  [[nodiscard]] bool may_alias(BufferId read, BufferId written) const {
    return read == written ||
           (program_.buffers[written].kind == ir::Buffer::Kind::Input && program_.buffers[read].overlaps_written_input);
  }

  bool crosses_update(const ir::Define& define, const Use& use) {
    const Traits& traits = traits_[define.target.buffer];
    return std::ranges::any_of(updates_, [&](int update) {
      const Node store = dag_[groups_[update].stores()[0]];
      const auto is_changed = [&](BufferId read) { return may_alias(read, store.buffer()); };
      if (update < use.group || std::ranges::none_of(traits.reads, is_changed)) return false;
      if (update != use.group || use.is_in_reduction || traits.reduced_volume != 0) return true;
      // Inside the update itself, it is safe to read the very element that is about to be written.
      const NodeId value = groups_[update].instantiate(define, dag_[use.load].index);
      return std::ranges::any_of(dag_.reachable({&value, 1}), [&](NodeId id) {
        const Node& load = dag_[id];
        return load.op == Op::Load && is_changed(load.buffer()) &&
               (load.buffer() != store.buffer() || load.dtype != store.dtype || !same(load.index, store.index) ||
                load.data_offset() != ir::kNoNode || store.data_offset() != ir::kNoNode);
      });
    });
  }

  void append(std::vector<FusedStep>& steps, const Placed& placed) {
    if (const int* group = std::get_if<int>(&placed)) {
      steps.emplace_back(groups_[*group].finish());
    } else if (const auto* product = std::get_if<ir::Product>(&placed)) {
      steps.emplace_back(*product);
    } else if (!drop_if_clear(steps, std::get<ir::Check>(placed))) {
      steps.emplace_back(std::get<ir::Check>(placed));
    }
  }

  /// Removes the kernel of a check whose flag folded to zero.
  bool drop_if_clear(std::vector<FusedStep>& steps, ir::Check check) const {
    const auto* kernel = steps.empty() ? nullptr : std::get_if<FusedKernel>(&steps.back());
    if (kernel == nullptr || kernel->stores.size() != 1) return false;
    const Node& store = dag_[kernel->stores[0]];
    const Node& flag = dag_[store.operands[0]];
    if (store.buffer() != check.flag || flag.op != Op::Constant || flag.immediate != 0) return false;
    steps.pop_back();
    return true;
  }

  ir::Program& program_;
  ir::Dag& dag_;
  int position_ = 0;
  std::deque<Group> groups_;    // Later groups run earlier.
  std::vector<Placed> placed_;  // Last step first.
  std::vector<int> updates_;    // Groups.
  // By buffer.
  std::vector<std::vector<Use>> uses_;
  std::vector<int> needed_in_memory_at_;  // The first step that takes it other than by a load.
  std::vector<Traits> traits_;
};

}  // namespace

std::vector<FusedStep> fuse(ir::Program& program) { return Fuser(program).run(); }

}  // namespace wick::schedule
