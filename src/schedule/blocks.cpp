// The kernel is first written over the whole product's batch, row and column, whose ranges let its indices simplify.
// Only then do those become a block's corner plus a loop within the block.
#include "schedule/blocks.h"

#include <algorithm>

#include "schedule/accesses.h"
#include "schedule/loop_shaping.h"
#include "schedule/loops.h"

namespace wick::schedule {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Op;

constexpr int64_t kTypicalExtent = 64;
// Many smaller blocks would spend their time on launches.
constexpr int64_t kLeastBlock = 64;
constexpr int64_t kManyBlocks = 64;

class BlockRewriter {
 public:
  BlockRewriter(ir::Program& program, std::vector<NodeId>& stores)
      : program_(program), stores_(stores), next_variable_(first_unused_variable(program.dag, stores)) {}

  Size field(BlockField which) {
    const bool is_extent = which == BlockField::Rows || which == BlockField::Columns || which == BlockField::Step;
    return program_.context.symbol(slot_of(which), is_extent ? kTypicalExtent : 0);
  }

  Size variable(Size extent) { return extent.is(1) ? 0 : program_.context.variable(next_variable_++, extent); }

  /// A variable over a whole axis, which finish() replaces by `value`.
  Size axis(Size extent, Size value) {
    const Size whole = variable(extent);
    if (!whole.is(0)) replace_later(as_atom(whole), value);
    return whole;
  }
  Size axis(Size extent, BlockField first, BlockField count) {
    return axis(extent, field(first) + variable(field(count)));
  }
  void replace_later(const Atom* whole, Size value) { into_block_.set(*whole, value); }

  /// The place of a row among the block's sums.
  Size row_start(Size row) { return row.is(0) ? 0 : (row - field(BlockField::FirstRow)) * field(BlockField::Step); }

  void substitute(const ir::Substitution& substitution) {
    ir::Rewriter rewrite(program_.dag, substitution, ir::keep_bound_variables);
    for (NodeId& store : stores_) store = rewrite(store);
  }

  void finish(absl::FunctionRef<void(Node&)> change) {
    ir::Rewriter rewrite(program_.dag, into_block_);
    for (NodeId& store : stores_) store = rewrite(change_accesses(program_.dag, store, change));
  }

 private:
  ir::Program& program_;
  std::vector<NodeId>& stores_;
  int next_variable_;
  ir::Substitution into_block_;
};

std::vector<Node> accesses_of(const ir::Dag& dag, const std::vector<NodeId>& stores) {
  std::vector<Node> accesses;
  for (const NodeId id : dag.reachable(stores)) {
    if (is_access(dag[id].op)) accesses.push_back(dag[id]);
  }
  return accesses;
}

/// The loops of an access that visits each of these many f32 elements once, from the greatest stride to the least.
std::optional<Variables> covering_loops(Node access, Size elements) {
  access.domain = domain_of(variables_in(access.index));
  Variables loops = loops_of(access);
  const bool covers = access.dtype == Dtype::F32 && access.data_offset() == ir::kNoNode &&
                      same(access.index, dense_index(loops)) && same(volume_of(loops), elements);
  return covers ? std::optional(std::move(loops)) : std::nullopt;
}

}  // namespace

bool has_node(const ir::Dag& dag, const FusedKernel& kernel, absl::FunctionRef<bool(Op)> is_sought) {
  return std::ranges::any_of(dag.reachable(kernel.stores), [&](NodeId id) { return is_sought(dag[id].op); });
}

std::optional<FusedKernel> as_epilogue(ir::Program& program, const ir::Product& product, FusedKernel kernel) {
  const ir::Dag& dag = program.dag;
  const Layout& target = product.target.layout;
  if (kernel.is_update || has_node(dag, kernel, [](Op op) { return is_reduction(op) || op == Op::RunningSum; }))
    return std::nullopt;
  const int64_t each = target.sizes.back().hint() * target.sizes[target.rank() - 2].hint();
  if (each < kLeastBlock && target.numel().hint() >= kManyBlocks * each) return std::nullopt;
  shape_loops(program, kernel.stores);
  std::vector<Node> loads = accesses_of(dag, kernel.stores);
  std::erase_if(loads, [&](const Node& access) { return access.buffer() != product.target.buffer; });
  const std::optional<Variables> loops = loads.size() == 1 ? covering_loops(loads[0], target.numel()) : std::nullopt;
  const auto is_in_step = [&](NodeId store) { return dag[store].domain.variables() == set_of(*loops); };
  if (!loops || !std::ranges::all_of(kernel.stores, is_in_step)) return std::nullopt;

  BlockRewriter block(program, kernel.stores);
  const int last = target.rank() - 1;
  const Size column = block.axis(target.sizes[last], BlockField::FirstColumn, BlockField::Columns);
  const Size row = block.axis(target.sizes[last - 1], BlockField::FirstRow, BlockField::Rows);
  Size index = row * target.strides[last - 1] + column;
  Size batch = block.field(BlockField::Batch);
  for (int axis = last - 2; axis >= 0; --axis) {
    index += block.axis(target.sizes[axis], batch % target.sizes[axis]) * target.strides[axis];
    batch = batch / target.sizes[axis];
  }
  block.substitute(position_at(*loops, index));

  const auto runs_along_columns = [&](const Node& access) {
    const Size stride = stride_along(access.index, as_atom(column)).value_or(2);
    return stride.is(1) || (stride.is(0) && access.op == Op::Load);
  };
  if (column.is(0) || !std::ranges::all_of(accesses_of(dag, kernel.stores), runs_along_columns)) return std::nullopt;
  block.finish([&](Node& access) {
    if (access.buffer() != product.target.buffer) return;
    access.immediate = kBlockSums;
    access.index = block.row_start(row) + column - block.field(BlockField::FirstColumn);
  });
  return kernel;
}

std::optional<FusedKernel> softmax_on_blocks(ir::Program& program, const FusedAttention& attention) {
  const ir::Dag& dag = program.dag;
  FusedKernel kernel = attention.softmax;
  const Layout& target = attention.scores.target.layout;
  const Size length = target.sizes.back();
  const Size rows = target.sizes[target.rank() - 2];
  std::optional<Variables> loops = covering_loops(dag[kernel.stores[0]], target.numel());
  if (!loops || (!length.is(1) && (loops->empty() || !same(extent_of(loops->back()), length)))) return std::nullopt;
  if (!length.is(1)) loops->pop_back();

  BlockRewriter block(program, kernel.stores);
  Size batches = 1;
  for (int axis = 0; axis < target.rank() - 2; ++axis) batches *= target.sizes[axis];
  const Size row = block.axis(rows, BlockField::FirstRow, BlockField::Rows);
  const Size flat_row = block.axis(batches, block.field(BlockField::Batch)) * rows + row;
  block.substitute(position_at(*loops, flat_row));

  const auto is_in_block = [&](const Node& access) {
    return access.buffer() == attention.scores.target.buffer || access.buffer() == attention.mix.left.buffer;
  };
  for (const Node& access : accesses_of(dag, kernel.stores)) {
    if (!is_in_block(access)) continue;
    if (access.dtype != Dtype::F32 || access.data_offset() != ir::kNoNode) return std::nullopt;
    if (length.is(1) && same(access.index, flat_row)) continue;
    const Atom* column = as_atom(access.index - flat_row * length);
    if (column == nullptr || column->kind != Atom::Kind::Variable || !same(extent_of(column), length) ||
        (column->variables & flat_row.variables()) != 0) {
      return std::nullopt;
    }
    if (attention.is_causal)
      block.replace_later(column, program.context.variable(column->index, block.field(BlockField::Columns)));
  }
  block.finish([&](Node& access) {
    if (!is_in_block(access)) return;
    access.immediate = access.op == Op::Load ? kBlockSums : kBlockWeights;
    access.index = access.index - flat_row * length + block.row_start(row);
  });
  return kernel;
}

void fix_scratch(Launch& launch, Size columns) {
  const auto at_most = [&](const Atom& leaf) { return leaf.index < 0 ? columns : size_of(&leaf); };
  launch.scratch_bytes = substitute(launch.scratch_bytes, at_most);
  for (Pointer& pointer : launch.pointers) pointer.byte_offset = substitute(pointer.byte_offset, at_most);
}

}  // namespace wick::schedule
