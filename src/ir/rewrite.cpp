#include "ir/rewrite.h"

#include <algorithm>
#include <bit>

#include "support/budget.h"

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

bool Substitution::operator==(const Substitution& other) const {
  if (replaced_ != other.replaced_) return false;
  for (VariableSet rest = replaced_; rest != 0; rest &= rest - 1) {
    if (!same(values_[std::countr_zero(rest)], other.values_[std::countr_zero(rest)])) return false;
  }
  return true;
}

NodeId Rewriter::rewrite(NodeId id, Scope& scope) {
  if (id == kNoNode) return id;
  Budget::spend(1);
  Node node = dag_[id];
  if (on_reduction_ ? node.mentioned == 0 : (node.mentioned & scope.substitution.replaced()) == 0) return id;
  if (const auto found = scope.done.find(id); found != scope.done.end()) return found->second;
  Scope& inside = is_reduction(node.op) && on_reduction_ ? scope_inside(node, scope) : scope;
  for (NodeId& operand : node.operands) operand = rewrite(operand, inside);
  node.index = inside.substitution(node.index);
  node.domain = domain_of(variables_in(inside.substitution(node.domain)));
  return scope.done[id] = dag_.add(node);
}

Rewriter::Scope& Rewriter::scope_inside(const Node& reduction, const Scope& outside) {
  Budget::spend(std::ssize(scopes_));
  Substitution& inside = scopes_.emplace_back(Scope{outside.substitution}).substitution;
  on_reduction_(reduction, inside);
  Scope& first = *std::ranges::find_if(scopes_, [&](const Scope& scope) { return scope.substitution == inside; });
  if (&first != &scopes_.back()) scopes_.pop_back();
  return first;
}

}  // namespace wick::ir
