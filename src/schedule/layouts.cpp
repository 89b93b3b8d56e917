// A stage that reads a leading buffer across its grain gets a twin: the same values in the other order, which leads in
// its turn. Loads go to the twin. The stage itself becomes a copy of it, which the fuser drops unless the program or a
// product needs eager's layout.
#include "schedule/layouts.h"

#include <algorithm>

#include "schedule/accesses.h"
#include "schedule/loops.h"

namespace wick::schedule {
namespace {

using ir::BufferId;
using ir::Node;
using ir::Op;

struct Twin {
  BufferId buffer;
  Dtype dtype;
  Variables loops;  // Of the original, in its order.
  Size index;       // In the twin, by those loops.
};

class LayoutChooser {
 public:
  explicit LayoutChooser(ir::Program& program)
      : program_(program), dag_(program.dag), is_updated_(program.updated_buffers()) {}

  void run() && {
    for (ir::Stage& stage : std::exchange(program_.stages, {})) {
      if (auto* define = std::get_if<ir::Define>(&stage)) {
        define->store = read_twins(define->store);
        if (const Atom* grain = other_grain(*define)) add_twin(*define, grain);
        note_plain_copy(*define);
      } else if (auto* update = std::get_if<ir::Update>(&stage)) {
        update->store = read_twins(update->store);
      } else if (auto* product = std::get_if<ir::Product>(&stage)) {
        read_through_copy(product->left);
      } else if (auto* attention = std::get_if<ir::Attention>(&stage)) {
        read_through_copy(attention->scores.left);
      }
      program_.stages.push_back(stage);
    }
  }

 private:
  void read_through_copy(ir::View& view) const {
    if (const auto source = sources_.find(view.buffer); source != sources_.end()) view.buffer = source->second;
  }

  ir::NodeId read_twins(ir::NodeId store) {
    if (twins_.empty()) return store;
    return change_accesses(dag_, store, [&](Node& load) {
      const auto found = twins_.find(load.buffer());
      if (found == twins_.end() || load.op != Op::Load) return;
      const Twin& twin = found->second;
      if (load.dtype != twin.dtype || load.data_offset() != ir::kNoNode) return;
      const Size index = position_at(twin.loops, load.index)(twin.index);
      if (intricacy_of(index).depth > std::max(intricacy_of(load.index).depth, 1)) return;  // A copy costs less.
      load.immediate = twin.buffer;
      load.index = index;
    });
  }

  /// The variable along which a stage reads a leading buffer, unless it writes along that one too.
  [[nodiscard]] const Atom* other_grain(const ir::Define& define) const {
    if (program_.buffers[define.target.buffer].is_pinned || is_updated_[define.target.buffer]) return nullptr;
    const Variables loops = loops_of(dag_[define.store]);
    for (const ir::NodeId id : dag_.reachable({&define.store, 1})) {
      if (dag_[id].op != Op::Load || !program_.buffers[dag_[id].buffer()].leads_layout) continue;
      for (const Atom* variable : loops) {
        if (variable != loops.back() && stride_along(dag_[id].index, variable).value_or(0).is(1)) return variable;
      }
    }
    return nullptr;
  }

  void add_twin(ir::Define& define, const Atom* grain) {
    Node store = dag_[define.store];
    const Variables loops = loops_of(store);
    Variables order = loops;
    std::ranges::stable_partition(order, [&](const Atom* variable) { return variable != grain; });
    Layout layout;
    layout.dtype = store.dtype;
    for (const Atom* variable : order) layout.sizes.push_back(extent_of(variable));
    set_dense_strides(layout, last_axis_first(layout.rank()), /*skips_empty_axes=*/false);
    const BufferId buffer =
        program_.add_buffer({.bytes = program_.buffers[define.target.buffer].bytes, .leads_layout = true});
    is_updated_.push_back(false);
    const Twin twin{buffer, store.dtype, loops, dense_index(order)};
    twins_.try_emplace(define.target.buffer, twin);

    Node reordered = store;
    reordered.immediate = buffer;
    reordered.index = twin.index;
    program_.stages.emplace_back(ir::Define{{buffer, layout}, dag_.add(reordered), define.origin});

    store.operands[0] = dag_.add({.op = Op::Load, .dtype = store.dtype, .immediate = buffer, .index = twin.index});
    define.store = dag_.add(store);
  }

  void note_plain_copy(const ir::Define& define) {
    const Node& store = dag_[define.store];
    const Node& load = dag_[store.operands[0]];
    if (load.op == Op::Load && load.data_offset() == ir::kNoNode && same(load.index, store.index) &&
        !is_updated_[load.buffer()] && !is_updated_[store.buffer()]) {
      sources_[store.buffer()] = load.buffer();
    }
  }

  ir::Program& program_;
  ir::Dag& dag_;
  std::vector<bool> is_updated_;
  HashMap<BufferId, Twin> twins_;
  HashMap<BufferId, BufferId> sources_;  // Of the buffers that are plain copies.
};

}  // namespace

void choose_layouts(ir::Program& program) {
  if (std::ranges::any_of(program.buffers, &ir::Buffer::leads_layout)) LayoutChooser(program).run();
}

}  // namespace wick::schedule
