// Each store and each reduction is a task with a list of loops. Tasks that are ready and begin with the same variable
// share that loop, and the rest of their lists are arranged inside it in the same way. A task that needs a reduction's
// result waits for a later loop, which makes the passes over a row.
#include "schedule/loop_nest.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "ir/rewrite.h"
#include "schedule/loop_order.h"

namespace wick::schedule {
namespace {

using ir::InstructionId;
using ir::kNoNode;
using ir::Node;
using ir::NodeId;
using ir::Op;

constexpr int kWorthKeeping = 5;  // The cost from which a later pass loads a value instead of computing it again.
constexpr int64_t kEnoughToShare = 8;
constexpr int64_t kLeastSharedVolume = 2048;

struct Task {
  NodeId node;
  Variables loops;          // Those not yet open.
  NodeId result = kNoNode;  // For a reduction that starts at this level, the node that it computes.
  InstructionId accumulator = kNoNode;
};

/// A row in scratch memory.
struct Row {
  int pointer;
  const Atom* variable;
};

/// The part of an index that is the same for a whole run of a graph. A symbol without a slot changes from launch to
/// launch.
Size fixed_offset(Size index) {
  return filter_terms(known_part(index, 0), [](const Term& term) {
    bool is_fixed = true;
    for_each_atom(sum_of({term}), [&](const Atom& atom) { is_fixed &= atom.index >= 0; });
    return is_fixed;
  });
}

class NestBuilder {
 public:
  NestBuilder(ir::Program& program, int lanes) : program_(program), dag_(program.dag), lanes_(lanes) {}

  Launch build(const FusedKernel& fused) && {
    is_update_ = fused.is_update;
    const auto last_first = fused.stores | std::views::reverse;
    std::vector<Task> tasks;
    for (const NodeId store : fused.stores) {
      const auto leads = [&](NodeId other) { return other == store || run_in_step(store, other); };
      tasks.push_back({store, order_loops(dag_, *std::ranges::find_if(last_first, leads))});
      next_variable_ = std::max<int>(next_variable_, std::bit_width(dag_[store].mentioned));
      may_share_ &= dag_[store].data_offset() == kNoNode;  // Of equal indices, the last must win.
    }
    emit_level(tasks, {});
    // A store outside every shared loop runs on each thread.
    if (!has_shared_loop_ || (is_update_ && has_unshared_store_)) launch_.work = 0;
    launch_.kernel.pointer_count = static_cast<int>(launch_.pointers.size());
    return std::move(launch_);
  }

 private:
  [[nodiscard]] bool is_computable(NodeId id) const { return (dag_[id].free & ~set_of(open_)) == 0; }

  /// An update may overwrite what the stores beside it read. They share all its loops, and come first in each
  /// iteration.
  [[nodiscard]] bool run_in_step(NodeId a, NodeId b) const {
    return is_update_ && dag_[a].op == Op::Store && dag_[b].op == Op::Store && same(dag_[a].domain, dag_[b].domain);
  }

  /// Visits the nodes under a task that are not computed yet. `visit` says whether to go on to a node's operands.
  void walk(NodeId task, absl::FunctionRef<bool(NodeId)> visit) const {
    absl::flat_hash_set<NodeId> seen;
    std::vector<NodeId> stack(dag_[task].operands.rbegin(), dag_[task].operands.rend());
    while (!stack.empty()) {
      const NodeId id = stack.back();
      stack.pop_back();
      if (id == kNoNode || values_.contains(id) || rows_.contains(id) || !seen.insert(id).second || !visit(id))
        continue;
      stack.insert(stack.end(), dag_[id].operands.rbegin(), dag_[id].operands.rend());
    }
  }

  void emit_level(const std::vector<Task>& tasks, const std::vector<NodeId>& to_keep) {
    std::vector<Task> pending = find_reductions(tasks);
    std::ranges::copy_if(tasks, std::back_inserter(pending), [](const Task& task) { return !task.loops.empty(); });
    const absl::flat_hash_map<NodeId, Row> outer_rows = rows_;
    while (!pending.empty()) {
      std::vector<Task> pass = take_pass(pending);
      emit_pass(pass, pending);
    }
    rows_ = outer_rows;
    for (const NodeId id : to_keep) value_of(id);
    for (const Task& task : tasks) {
      if (task.loops.empty()) complete(task);
    }
  }

  /// The reductions that can run at this level, operands first.
  std::vector<Task> find_reductions(const std::vector<Task>& tasks) {
    std::vector<NodeId> found;
    for (const Task& task : tasks) {
      walk(task.node, [&](NodeId id) {
        if (is_reduction(dag_[id].op) && is_computable(id)) found.push_back(id);
        return true;
      });
    }
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    std::vector<Task> reductions;
    for (const NodeId id : found) {
      const NodeId renamed = rename_open_variables(id);
      reductions.push_back({renamed, order_loops(dag_, renamed), id});
    }
    return reductions;
  }

  /// A reduction that could not leave a loop whose variable it borrowed needs one of its own.
  NodeId rename_open_variables(NodeId reduction) {
    Node node = dag_[reduction];
    ir::Substitution substitution;
    for (const Atom* variable : variables_in(node.domain)) {
      if ((variable->variables & set_of(open_)) == 0) continue;
      substitution.set(*variable, program_.context.variable(next_variable_++, extent_of(variable)));
    }
    if (substitution.replaced() == 0) return reduction;
    node.operands[0] = ir::Rewriter(dag_, substitution, [](const Node& inner, ir::Substitution& inside) {
      inside.keep(inner.domain.variables());
    })(node.operands[0]);
    node.domain = substitution(node.domain);
    return dag_.add(node);
  }

  [[nodiscard]] bool is_ready(const Task& task) const {
    bool waits = false;
    walk(task.node, [&](NodeId id) {
      waits |= is_reduction(dag_[id].op) && is_computable(id);
      return !waits;
    });
    return !waits;
  }

  std::vector<Task> take_pass(std::vector<Task>& pending) const {
    std::vector<Task> pass;
    std::vector<NodeId> waiting;
    for (const Task& task : pending) {
      if (!is_ready(task)) waiting.push_back(task.node);
    }
    std::erase_if(pending, [&](const Task& task) {
      const auto holds_back = [&](NodeId other) { return other == task.node || run_in_step(task.node, other); };
      if (!pass.empty() && task.loops.front() != pass[0].loops.front()) return false;
      if (std::ranges::any_of(waiting, holds_back)) return false;
      pass.push_back(task);
      return true;
    });
    if (pass.empty()) throw std::logic_error("the reductions of a kernel wait for each other");
    return pass;
  }

  void emit_pass(std::vector<Task>& pass, const std::vector<Task>& later) {
    const Atom* variable = pass[0].loops.front();
    for (Task& task : pass) {
      hoist(task.node);
      if (task.result != kNoNode) task.accumulator = append({.op = dag_[task.node].op, .dtype = dag_[task.node].dtype});
    }
    const std::vector<NodeId> to_keep = worth_keeping(pass, later);
    int64_t flags = 0;
    if (!start_running_sums(pass)) {
      if (is_vector_loop(pass)) flags |= ir::kVectorLoop;
      if (to_keep.empty() && is_shared_loop(pass)) flags |= ir::kSharedLoop;
    }
    std::vector<Task> inner = pass;
    for (Task& task : inner) {
      task.loops.erase(task.loops.begin());
      task.result = kNoNode;
      const bool crosses_lanes = (flags & ir::kVectorLoop) != 0 && task.accumulator != kNoNode;
      if (crosses_lanes) launch_.kernel.instructions[task.accumulator].immediate = 1;
    }

    const InstructionId loop = open_loop(variable, flags);
    emit_level(inner, to_keep);
    for (const NodeId id : to_keep) keep(id, variable);
    close_loop(loop);

    for (const Task& task : pass) {
      if (task.result == kNoNode) continue;
      values_[task.result] =
          append({.op = Op::Finish, .dtype = dag_[task.node].dtype, .operands = {task.accumulator, kNoNode, kNoNode}});
    }
  }

  /// Returns whether the pass has any along its loop, which must then run in order.
  bool start_running_sums(const std::vector<Task>& pass) {
    bool has_any = false;
    for (const Task& task : pass) {
      for (const NodeId id : running_sums(dag_, task.node)) {
        if (as_atom(dag_[id].index) != task.loops.front()) continue;
        running_totals_[id] = append({.op = Op::Sum, .dtype = dag_[id].dtype});
        has_any = true;
      }
    }
    return has_any;
  }

  InstructionId advance_running_sum(NodeId id) {
    const Node node = dag_[id];
    const InstructionId total = running_totals_.at(id);
    append({.op = Op::Accumulate, .dtype = node.dtype, .operands = {total, value_of(node.operands[0]), kNoNode}});
    return values_[id] = append({.op = Op::Finish, .dtype = node.dtype, .operands = {total, kNoNode, kNoNode}});
  }

  [[nodiscard]] bool is_vector_loop(const std::vector<Task>& pass) const {
    if (vector_ != nullptr) return false;
    const Task& deepest =
        *std::ranges::max_element(pass, {}, [](const Task& task) { return volume_of(task.loops).hint(); });
    return choose_vector_loop(dag_, deepest.node, open_, deepest.loops, lanes_) == deepest.loops.front();
  }

  [[nodiscard]] bool is_shared_loop(const std::vector<Task>& pass) const {
    if (!may_share_ || shared_ != nullptr) return false;
    const int64_t extent = extent_of(pass[0].loops.front()).hint();
    bool is_large = false;
    for (const Task& task : pass) {
      const auto is_longer = [&](const Atom* variable) { return extent_of(variable).hint() > extent; };
      if (dag_[task.node].op != Op::Store || (extent < kEnoughToShare && std::ranges::any_of(task.loops, is_longer)))
        return false;
      Size volume = volume_of(open_) * volume_of(task.loops);
      walk(task.node, [&](NodeId id) {
        if (is_reduction(dag_[id].op)) is_large |= !is_small(volume * volume_of(variables_in(dag_[id].domain)));
        return true;
      });
      is_large |= !is_small(volume);
    }
    return is_large;
  }

  static bool is_small(Size volume) { return volume.is_constant() && volume.hint() < kLeastSharedVolume; }

  InstructionId open_loop(const Atom* variable, int64_t flags) {
    open_.push_back(variable);
    if ((flags & ir::kVectorLoop) != 0) vector_ = variable;
    if ((flags & ir::kSharedLoop) != 0) shared_ = variable;
    has_shared_loop_ |= shared_ != nullptr;
    note_symbols(extent_of(variable));
    return append({.op = Op::Loop, .immediate = flags, .index = size_of(variable)});
  }

  void close_loop(InstructionId loop) {
    const InstructionId end = append({.op = Op::EndLoop});
    if (launch_.kernel.instructions[end - 1].op != Op::EndLoop && shared_ != nullptr) {
      launch_.work += volume_of(open_) * (end - loop);
    }
    absl::erase_if(values_, [&](const auto& entry) { return entry.second > loop; });
    if (vector_ == open_.back()) vector_ = nullptr;
    if (shared_ == open_.back()) shared_ = nullptr;
    open_.pop_back();
  }

  /// Values of this pass that a later pass over the same row needs too, and that are dear to compute.
  [[nodiscard]] std::vector<NodeId> worth_keeping(const std::vector<Task>& pass, const std::vector<Task>& later) const {
    const Atom* variable = pass[0].loops.front();
    if (vector_ != nullptr || later.empty()) return {};
    absl::flat_hash_set<NodeId> computed;
    for (const Task& task : pass) {
      walk(task.node, [&](NodeId id) {
        if ((dag_[id].free & ~(set_of(open_) | variable->variables)) == 0) computed.insert(id);
        return !is_reduction(dag_[id].op);
      });
    }
    std::vector<NodeId> chosen;
    for (const Task& task : later) {
      if (task.loops.front() != variable) continue;
      walk(task.node, [&](NodeId id) {
        if (!computed.contains(id)) return !is_reduction(dag_[id].op);
        if (std::ranges::find(chosen, id) == chosen.end() && cost_to_repeat(id) >= kWorthKeeping) chosen.push_back(id);
        return false;
      });
    }
    return chosen;
  }

  [[nodiscard]] int cost_to_repeat(NodeId root) const {
    int cost = dag_.cost(root);
    walk(root, [&](NodeId id) {
      cost += dag_.cost(id);
      return cost < kWorthKeeping;
    });
    return cost;
  }

  void keep(NodeId id, const Atom* variable) {
    const Dtype dtype = dag_[id].dtype;
    const int pointer = static_cast<int>(launch_.pointers.size());
    launch_.pointers.push_back({kScratch, launch_.scratch_bytes});
    launch_.scratch_bytes += aligned(extent_of(variable) * bytes_of(dtype));
    append({.op = Op::Store,
            .dtype = dtype,
            .operands = {value_of(id), kNoNode, kNoNode},
            .immediate = pointer,
            .index = size_of(variable)});
    rows_[id] = {pointer, variable};
  }

  void hoist(NodeId task) {
    walk(task, [&](NodeId id) {
      if (!is_computable(id)) return true;
      value_of(id);
      return false;
    });
  }

  InstructionId value_of(NodeId id) {
    if (id == kNoNode) return kNoNode;
    if (const auto found = values_.find(id); found != values_.end()) return found->second;
    if (dag_[id].op == Op::RunningSum && !rows_.contains(id)) return advance_running_sum(id);
    const Node node = dag_[id];
    ir::Instruction instruction{.op = node.op, .dtype = node.dtype, .immediate = node.immediate, .index = node.index};
    if (const auto row = rows_.find(id); row != rows_.end()) {
      instruction = {.op = Op::Load,
                     .dtype = node.dtype,
                     .immediate = row->second.pointer,
                     .index = size_of(row->second.variable)};
    } else {
      std::ranges::transform(node.operands, instruction.operands.begin(),
                             [&](NodeId operand) { return value_of(operand); });
      if (is_access(node.op)) take_pointer(instruction);
    }
    const InstructionId result = append(instruction);
    if (node.op != Op::Store) values_[id] = result;
    return result;
  }

  void complete(const Task& task) {
    const Node node = dag_[task.node];
    if (node.op == Op::Store) {
      value_of(task.node);
      has_unshared_store_ |= shared_ == nullptr;
    } else {
      append({.op = Op::Accumulate,
              .dtype = node.dtype,
              .operands = {task.accumulator, value_of(node.operands[0]), kNoNode}});
    }
  }

  /// A buffer's first offset goes into its pointer, so that kernels which differ only in offsets are the same.
  void take_pointer(ir::Instruction& access) {
    const auto buffer = static_cast<ir::BufferId>(access.immediate);
    const int bytes = bytes_of(access.dtype);
    const auto [entry, is_new] =
        pointers_.try_emplace({buffer, bytes}, launch_.pointers.size(), fixed_offset(access.index));
    const auto [pointer, offset] = entry->second;
    if (is_new) launch_.pointers.push_back({buffer, offset * bytes});
    access.immediate = pointer;
    access.index = access.index - offset;
  }

  InstructionId append(ir::Instruction instruction) {
    std::vector<ir::Instruction>& instructions = launch_.kernel.instructions;
    if (vector_ != nullptr) {
      instruction.is_varying = is_reduction(instruction.op) ||
                               (instruction.index.variables() & vector_->variables) != 0 ||
                               std::ranges::any_of(instruction.operands, [&](InstructionId operand) {
                                 return operand != kNoNode && instructions[operand].is_varying;
                               });
    }
    note_symbols(instruction.index);
    instructions.push_back(instruction);
    return static_cast<InstructionId>(instructions.size()) - 1;
  }

  void note_symbols(Size size) {
    std::vector<const Atom*>& symbols = launch_.kernel.symbols;
    for_each_atom(size, [&](const Atom& atom) {
      if (atom.kind == Atom::Kind::Symbol && std::ranges::find(symbols, &atom) == symbols.end())
        symbols.push_back(&atom);
    });
  }

  ir::Program& program_;
  ir::Dag& dag_;
  int lanes_;
  Launch launch_;
  int next_variable_ = 0;

  Variables open_;
  const Atom* vector_ = nullptr;
  const Atom* shared_ = nullptr;
  bool is_update_ = false;
  bool may_share_ = true;
  bool has_shared_loop_ = false;
  bool has_unshared_store_ = false;

  absl::flat_hash_map<NodeId, InstructionId> values_;  // Those in scope.
  absl::flat_hash_map<NodeId, Row> rows_;
  absl::flat_hash_map<NodeId, InstructionId> running_totals_;
  absl::flat_hash_map<std::pair<ir::BufferId, int>, std::pair<int64_t, Size>> pointers_;
};

}  // namespace

Launch build_loop_nest(ir::Program& program, const FusedKernel& fused, int lanes) {
  return NestBuilder(program, lanes).build(fused);
}

}  // namespace wick::schedule
