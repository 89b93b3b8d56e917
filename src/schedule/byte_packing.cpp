#include "schedule/byte_packing.h"

#include <algorithm>

#include "ir/rewrite.h"

namespace wick::schedule {

using ir::Node;
using ir::NodeId;
using ir::Op;

bool can_pack_bytes(const ir::Dag& dag, NodeId store, const Atom* variable) {
  const Dtype dtype = dag[store].dtype;
  // Integers pass through i32, where the low byte of a bitwise result depends on the low bytes alone.
  const auto is_carried = [&](Dtype other) { return other == dtype || (dtype != Dtype::Bool && other == Dtype::I32); };
  return bytes_of(dtype) == 1 && std::ranges::all_of(dag.reachable({&store, 1}), [&](NodeId id) {
           const Node& node = dag[id];
           if (is_access(node.op)) {
             const Size rest = node.index - size_of(variable);
             return node.dtype == dtype && node.data_offset() == ir::kNoNode &&
                    (rest.variables() & variable->variables) == 0 && (rest % kBytesPerLane).is(0);
           }
           constexpr std::array kBitwise{Op::Constant, Op::Cast, Op::And, Op::Or, Op::Xor};
           return is_carried(node.dtype) && std::ranges::find(kBitwise, node.op) != kBitwise.end();
         });
}

NodeId pack_bytes(ir::Dag& dag, NodeId store, const Atom* variable, Size word) {
  ir::Substitution substitution;
  substitution.set(*variable, word * kBytesPerLane);
  absl::flat_hash_map<NodeId, NodeId> packed{{ir::kNoNode, ir::kNoNode}};
  for (const NodeId id : dag.reachable({&store, 1})) {
    Node node = dag[id];
    node.dtype = Dtype::I32;
    for (NodeId& operand : node.operands) operand = packed.at(operand);
    if (node.op == Op::Constant) node.immediate = static_cast<int32_t>((node.immediate & 0xff) * 0x01010101);
    node.index = substitution(node.index) / kBytesPerLane;
    node.domain = domain_of(variables_in(substitution(node.domain)));
    packed[id] = dag.add(node);
  }
  return packed.at(store);
}

}  // namespace wick::schedule
