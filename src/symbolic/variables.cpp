#include "symbolic/variables.h"

#include <algorithm>

#include "support/budget.h"

namespace wick {

Variables variables_in(Size size) {
  Variables variables;
  for_each_atom(size, [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::Variable && (set_of(variables) & atom.variables) == 0) variables.push_back(&atom);
  });
  std::ranges::sort(variables, {}, &Atom::index);
  return variables;
}

VariableSet set_of(const Variables& variables) {
  VariableSet set = 0;
  for (const Atom* variable : variables) set |= variable->variables;
  return set;
}

Size domain_of(const Variables& variables) {
  Terms terms;
  for (const Atom* variable : variables) terms.push_back({1, {variable}});
  return sum_of(std::move(terms));
}

Size volume_of(const Variables& variables) {
  Size volume = 1;
  for (const Atom* variable : variables) volume *= extent_of(variable);
  return volume;
}

std::optional<Size> stride_along(Size size, const Atom* variable) {
  if ((size.variables() & variable->variables) == 0) return 0;
  Budget::spend(std::ssize(size.polynomial()->terms));
  Terms stride;
  for (const Term& term : size.polynomial()->terms) {
    if ((term.variables() & variable->variables) == 0) continue;
    const auto factor = std::ranges::find(term.factors, variable);
    if (factor == term.factors.end()) return std::nullopt;
    stride.push_back(term);
    stride.back().factors.erase(stride.back().factors.begin() + (factor - term.factors.begin()));
    if (stride.back().variables() != 0) return std::nullopt;
  }
  return sum_of(std::move(stride));
}

std::optional<Size> step_within_period(Size size, const Atom* variable, int period, int distance) {
  bool divides_by_symbol = false;  // That has no period, and finding so by substitution is slow.
  for_each_atom(size, [&](const Atom& atom) {
    const bool divides = atom.kind == Atom::Kind::Quotient || atom.kind == Atom::Kind::Remainder;
    divides_by_symbol |= divides && !atom.b.is_constant() && (atom.variables & variable->variables) != 0;
  });
  if (divides_by_symbol) return std::nullopt;
  const auto at = [&](int offset) {
    return substitute(size, [&](const Atom& leaf) {
      return &leaf == variable ? size_of(variable) * period + offset : size_of(&leaf);
    });
  };
  const Size step = at(distance) - at(0);
  return step.variables() == 0 ? std::optional(step) : std::nullopt;
}

Range steps_along(Size size, const Atom* variable) {
  static constexpr int64_t kFar = 1 << 20;  // Stands for any step beyond it.
  Range sum{0, 0};
  for (const Term& term : terms_of(size)) {
    if ((term.variables() & variable->variables) == 0) continue;
    const Atom& atom = *term.factors[0];
    if (term.factors.size() > 1 || term.coefficient < -kFar || term.coefficient > kFar) return {};
    Range own{1, 1};
    if (!atom.is_leaf()) {
      const Range a = steps_along(atom.a, variable);
      const Range b = steps_along(atom.b, variable);
      own = {std::min(a.low, b.low), std::max(a.high, b.high)};
      const bool divides = atom.kind == Atom::Kind::Quotient || atom.kind == Atom::Kind::Remainder;
      if (own.low < -kFar || own.high > kFar || (divides && (own.low < 0 || atom.b.variables() != 0))) return {};
      if (atom.kind == Atom::Kind::Remainder && term.coefficient < 0) return {};
      if (atom.kind == Atom::Kind::Remainder) own.low = -kFar;
    }
    const auto [low, high] = std::minmax({own.low * term.coefficient, own.high * term.coefficient});
    sum = {sum.low + low, sum.high + high};
  }
  if (sum.low <= -kFar / 2) sum.low = INT64_MIN;
  return sum;
}

Size known_part(Size size, VariableSet known) {
  if ((size.variables() & ~known) == 0) return size;
  return filter_terms(size, [&](const Term& term) { return (term.variables() & ~known) == 0; });
}

}  // namespace wick
