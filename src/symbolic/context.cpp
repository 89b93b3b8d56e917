#include "symbolic/context.h"

#include <algorithm>
#include <numeric>

namespace wick {
namespace {

using Kind = Atom::Kind;

/// The greatest common divisor of the coefficients, the constant aside.
int64_t content(Size size) {
  int64_t divisor = 0;
  for (const Term& term : size.polynomial()->terms) {
    if (term.coefficient == INT64_MIN) return 1;
    if (!term.factors.empty()) divisor = std::gcd(divisor, term.coefficient);
  }
  return divisor;
}

/// Divides an equation by the factors that all its terms share and that are not zero now.
Size cancel_common_factors(Size zero) {
  if (zero.is_constant()) return zero;
  for (const Atom* atom : zero.polynomial()->terms.back().factors) {
    if (atom->hint == 0) continue;
    if (const auto rest = divide_exactly(zero, size_of(atom))) return cancel_common_factors(*rest);
  }
  return divide_exactly(zero, content(zero)).value_or(zero);
}

int occurrences(Size size, const Atom* symbol) {
  int count = 0;
  for_each_atom(size, [&](const Atom& atom) { count += &atom == symbol ? 1 : 0; });
  return count;
}

}  // namespace

Size Context::symbol(int32_t slot, int64_t hint, bool is_tentative) {
  const Atom* atom = intern(Atom{.kind = Kind::Symbol, .index = slot, .a = 1, .hint = hint});
  if (is_tentative) tentative_.insert(atom);
  return size_of(atom);
}

Size Context::variable(int32_t index, Size extent) {
  if (index >= kMaxVariables) throw std::length_error("a kernel has too many loops");
  return size_of(
      intern(Atom{.kind = Kind::Variable, .index = index, .a = extent, .variables = VariableSet{1} << index}));
}

Size Context::atom(Kind kind, Size a, Size b) {
  const int64_t hint = rebuild(kind, a.hint(), b.hint()).hint();
  return size_of(intern(Atom{.kind = kind, .a = a, .b = b, .hint = hint, .variables = a.variables() | b.variables()}));
}

const Atom* Context::intern(Atom atom) {
  const Atom*& interned = atom_table_[{atom.kind, atom.index, key_of(atom.a), key_of(atom.b)}];
  if (interned == nullptr) {
    atom.order = static_cast<int32_t>(atoms_.size());
    atom.context = this;
    interned = &atoms_.emplace_back(atom);
    ranges_.emplace_back();
  }
  return interned;
}

Size Context::intern(Terms terms) {
  int64_t hint = 0;
  VariableSet variables = 0;
  for (const Term& term : terms) {
    int64_t product = term.coefficient;
    for (const Atom* atom : term.factors) product = symbolic::checked_multiply(product, atom->hint);
    hint = symbolic::checked_add(hint, product);
    variables |= term.variables();
  }
  const auto [entry, is_new] = polynomials_.try_emplace(terms);
  if (is_new) entry->second = {std::move(terms), variables};
  return {hint, &entry->second};
}

bool Context::precedes(Size a, Size b) {
  const Size difference = a - b;
  return difference.is_constant() ? difference.hint() < 0 : difference.polynomial()->terms.front().coefficient > 0;
}

void Context::assume(Size size, Relation relation) {
  if (size.variables() != 0) throw std::logic_error("a loop variable was compared at compile time");
  if (!is_solving_) {
    add_guard(size, relation);
  } else if (relation == Relation::Zero) {
    solve(cancel_common_factors(solved(size)));
  }
}

Size Context::solved(Size size) {
  return substitute(size, [&](const Atom& leaf) {
    const auto solution = solutions_.find(&leaf);
    return solution == solutions_.end() ? size_of(&leaf) : solved(solution->second);
  });
}

void Context::solve(Size zero) {
  if (zero.is_constant() || solve_linear(zero) || solve_divisibility(zero)) return;
  // A product that equals a constant is a fixed size split in parts, such as heads times their width.
  const Terms& terms = zero.polynomial()->terms;
  if (terms.size() != 2 || !terms.back().factors.empty()) return;
  for (const Atom* atom : terms.front().factors) {
    if (tentative_.contains(atom)) solutions_.try_emplace(atom, atom->hint);
  }
}

/// Solves for the latest slot that it can, since that is the integer that the host computed from the earlier ones.
bool Context::solve_linear(Size zero) {
  const Atom* unknown = nullptr;
  Size solution;
  for (const Term& term : zero.polynomial()->terms) {
    if (term.factors.size() != 1 || term.factors[0]->kind != Kind::Symbol) continue;
    const Atom* symbol = term.factors[0];
    if ((unknown != nullptr && unknown->index > symbol->index) || occurrences(zero, symbol) != 1) continue;
    if (const auto value = divide_exactly(sum_of({term}) - zero, term.coefficient)) {
      unknown = symbol;
      solution = *value;
    }
  }
  return unknown != nullptr && solutions_.try_emplace(unknown, solution).second;
}

/// From s % 7 == 0 it follows that s is 7 times a new symbol.
bool Context::solve_divisibility(Size zero) {
  const Atom* remainder = as_atom(zero);
  if (remainder == nullptr || remainder->kind != Kind::Remainder || !remainder->b.is_constant()) return false;
  const Atom* symbol = as_atom(remainder->a);
  if (symbol == nullptr || symbol->kind != Kind::Symbol) return false;
  const Atom* part = intern(Atom{.kind = Kind::Symbol,
                                 .index = symbol->index,
                                 .a = symbol->a * remainder->b,
                                 .hint = symbol->hint / remainder->b.hint()});
  return solutions_.try_emplace(symbol, size_of(part) * remainder->b).second;
}

bool Context::has_guard(Size size, Relation relation) const { return guard_table_.contains({key_of(size), relation}); }

void Context::add_guard(Size size, Relation relation) {
  if (size.is_constant()) return;
  const int64_t divisor = content(size);
  if (relation == Relation::NonNegative) {
    size = size / divisor;
    if (proves_nonnegative(size)) return;
  } else {
    if (constant_term(size) % divisor != 0) return;  // It is never zero.
    size = size / divisor;
    if (size.polynomial()->terms.front().coefficient < 0) size = -size;
    if (relation == Relation::NonZero && (proves_nonnegative(size - 1) || proves_nonnegative(-size - 1))) return;
  }
  if (!guard_table_.emplace(key_of(size), relation).second) return;
  guards_.push_back({size, relation});
  if (narrow_range(size, relation)) return;
  if (relation == Relation::NonNegative) inequalities_.push_back(size);
  if (relation == Relation::NonZero && proves_nonnegative(size)) inequalities_.push_back(size - 1);
}

/// Learns from a guard that compares one atom with a constant.
bool Context::narrow_range(Size size, Relation relation) {
  const int64_t constant = constant_term(size);
  if (constant == INT64_MIN) return false;
  if (const Atom* negated = as_atom(constant - size)) {
    ranges_[negated->order].high = std::min(ranges_[negated->order].high, constant);
    return true;
  }
  const Atom* atom = as_atom(size - constant);
  if (atom == nullptr) return false;
  Range& range = ranges_[atom->order];
  if (relation != Relation::NonZero) range.low = std::max(range.low, -constant);
  if (relation == Relation::Zero) range.high = -constant;
  while (range.low != INT64_MIN && has_guard(size_of(atom) - range.low, Relation::NonZero)) ++range.low;
  return true;
}

}  // namespace wick
