#pragma once

#include <functional>
#include <list>

#include "ir/dag.h"
#include "support/hash_table.h"
#include "symbolic/variables.h"

namespace wick::ir {

/// New values for loop variables, by their index.
class Substitution {
 public:
  void set(const Atom& variable, Size value) { set(variable.index, value); }
  void set(int index, Size value) {
    values_[index] = value;
    replaced_ |= VariableSet{1} << index;
  }
  void keep(VariableSet variables) { replaced_ &= ~variables; }

  [[nodiscard]] VariableSet replaced() const { return replaced_; }
  /// What these variables depend on afterwards.
  [[nodiscard]] VariableSet image(VariableSet variables) const;
  [[nodiscard]] Size operator()(Size size) const;
  bool operator==(const Substitution& other) const;

 private:
  std::array<Size, kMaxVariables> values_;
  VariableSet replaced_ = 0;
};

/// Rebuilds expressions with a substitution, folding as it goes.
class Rewriter {
 public:
  /// Adjusts the substitution for the inside of a reduction. Without one, bound variables are replaced like any other.
  using OnReduction = std::function<void(const Node& reduction, Substitution& inside)>;

  Rewriter(Dag& dag, const Substitution& substitution, OnReduction on_reduction = {})
      : dag_(dag), scopes_{{substitution}}, on_reduction_(std::move(on_reduction)) {}

  NodeId operator()(NodeId id) { return rewrite(id, scopes_.front()); }

 private:
  /// Reductions with the same substitution share one, or a chain of them would take exponential time.
  struct Scope {
    Substitution substitution;
    HashMap<NodeId, NodeId> done{};
  };

  NodeId rewrite(NodeId id, Scope& scope);
  Scope& scope_inside(const Node& reduction, const Scope& outside);

  Dag& dag_;
  std::list<Scope> scopes_;
  OnReduction on_reduction_;
};

/// An OnReduction that leaves a reduction its own variables, which it may have borrowed from a loop outside it.
inline void keep_bound_variables(const Node& reduction, Substitution& inside) {
  inside.keep(reduction.domain.variables());
}

}  // namespace wick::ir
