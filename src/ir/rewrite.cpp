#include "ir/rewrite.h"

#include <bit>
#include <memory>

namespace wick::ir {

VariableSet Substitution::image(VariableSet variables) const {
  VariableSet result = variables & ~replaced_;
  for (VariableSet rest = variables & replaced_; rest != 0; rest &= rest - 1) {
    result |= values_[std::countr_zero(rest)].variables();
  }
  return result;
}

Size Substitution::operator()(Size size) const {
  if ((size.variables() & replaced_) == 0) return size;
  return substitute(
      size, [&](const Atom& leaf) { return (leaf.variables & replaced_) != 0 ? values_[leaf.index] : size_of(&leaf); });
}

NodeId Rewriter::operator()(NodeId id) {
  if (id == kNoNode) return id;
  const Node node = dag_[id];
  if (on_reduction_ ? node.mentioned == 0 : (node.mentioned & substitution_.replaced()) == 0) return id;
  if (const auto found = done_.find(id); found != done_.end()) return found->second;
  NodeId result = kNoNode;
  if (is_reduction(node.op) && on_reduction_) {
    // On the heap, since this function recurses as deep as the expression.
    const auto inside = std::make_unique<Rewriter>(dag_, substitution_, on_reduction_);
    on_reduction_(node, inside->substitution_);
    result = inside->rebuild(node);
  } else {
    result = rebuild(node);
  }
  return done_[id] = result;
}

NodeId Rewriter::rebuild(Node node) {
  for (NodeId& operand : node.operands) operand = (*this)(operand);
  node.index = substitution_(node.index);
  node.domain = domain_of(variables_in(substitution_(node.domain)));
  return dag_.add(node);
}

}  // namespace wick::ir
