#include "symbolic/context.h"

#include <algorithm>
#include <numeric>

#include "support/budget.h"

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

bool is_slot(const Atom& atom) { return atom.kind == Kind::Symbol && !atom.is_abbreviation(); }

int occurrences(Size size, const Atom* symbol) {
  int count = 0;
  for_each_atom(size, [&](const Atom& atom) { count += &atom == symbol ? 1 : 0; });
  return count;
}

void measure(Polynomial& polynomial, const Atom& atom) {
  constexpr int kCountless = 1 << 28;
  polynomial.length = std::min(polynomial.length + 1, kCountless);
  if (atom.is_leaf()) return;
  Intricacy& whole = polynomial.intricacy;
  const bool divides_by_symbol = (atom.kind == Kind::Quotient || atom.kind == Kind::Remainder) && !atom.b.is_constant();
  if (atom.variables != 0) whole.count += divides_by_symbol ? 2 : 1;
  for (const Size operand : {atom.a, atom.b}) {
    if (operand.is_constant()) continue;
    polynomial.length = std::min(polynomial.length + operand.polynomial()->length, kCountless);
    if (operand.variables() == 0) continue;
    whole.count = std::min(whole.count + intricacy_of(operand).count, kCountless);
    whole.depth = std::max(whole.depth, intricacy_of(operand).depth + 1);
  }
}

Polynomial polynomial_of(Terms terms) {
  Polynomial polynomial{.terms = std::move(terms)};
  for (const Term& term : polynomial.terms) {
    int64_t product = term.coefficient;
    for (const Atom* atom : term.factors) {
      product = symbolic::checked_multiply(product, atom->hint);
      measure(polynomial, *atom);
    }
    polynomial.hint = symbolic::checked_add(polynomial.hint, product);
    polynomial.variables |= term.variables();
  }
  return polynomial;
}

/// Roughly what an item takes in a hash table, which has spare room and grows by copying.
constexpr int64_t table_bytes(size_t item) { return 3 * static_cast<int64_t>(item); }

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

Size Context::abbreviation(Size definition) {
  const Atom* atom = intern(
      Atom{.kind = Kind::Symbol, .index = Atom::kAbbreviation, .a = 1, .b = definition, .hint = definition.hint()});
  const Range known = range_of(definition);
  Range& range = ranges_[atom->order];
  range = {std::max(range.low, known.low), std::min(range.high, known.high)};
  return size_of(atom);
}

Size Context::remember(Kind operation, Size a, Size b, absl::FunctionRef<Size()> work_out) {
  Budget::spend(2);
  const std::tuple key{operation, key_of(a), key_of(b)};
  if (const auto found = remembered_.find(key); found != remembered_.end()) return found->second;
  const Size result = work_out();
  Budget::hold(table_bytes(sizeof(key) + sizeof(result)));
  return remembered_[key] = result;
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
    Budget::hold(sizeof(Atom) + table_bytes(sizeof(Atom) / 2));
    ranges_.emplace_back();
    Atom& added = atoms_.emplace_back(atom);
    added.alone = intern(Terms{Term{1, {&added}}}).polynomial();
    interned = &added;
  }
  return interned;
}

Size Context::intern(Terms terms) {
  Budget::spend(2 + std::ssize(terms));
  if (const auto found = polynomial_table_.find(terms); found != polynomial_table_.end())
    return {(*found)->hint, *found};
  Budget::hold(sizeof(Polynomial) + terms.capacity() * sizeof(Term));
  const Polynomial& added = polynomials_.emplace_back(polynomial_of(std::move(terms)));
  polynomial_table_.insert(&added);
  return {added.hint, &added};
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
    if (solution == solutions_.end()) return size_of(&leaf);
    return solution->second = abbreviated(solved(solution->second));  // No chain of solutions is followed twice.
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
    if (term.factors.size() != 1 || !is_slot(*term.factors[0])) continue;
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
  if (symbol == nullptr || !is_slot(*symbol)) return false;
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
  if (!guard_table_.insert({key_of(size), relation})) return;
  guards_.push_back({size, relation});
  if (!narrow_range(size, relation)) {
    if (relation == Relation::NonNegative) add_inequality(size);
    if (relation == Relation::NonZero && proves_nonnegative(size)) add_inequality(size - 1);
  }
  remembered_.clear();
}

void Context::add_inequality(Size nonnegative) {
  for (const Atom* atom : distinct_factors(nonnegative)) inequalities_[atom].push_back(nonnegative);
}

std::span<const Size> Context::inequalities_on(const Atom& atom) const {
  constexpr size_t kMostConsulted = 16;
  const auto found = inequalities_.find(&atom);
  if (found == inequalities_.end()) return {};
  return std::span(found->second).last(std::min(found->second.size(), kMostConsulted));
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
