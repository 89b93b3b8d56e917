#include "symbolic/bounds.h"

#include <algorithm>
#include <optional>

#include "support/budget.h"
#include "symbolic/abbreviation.h"
#include "symbolic/context.h"
#include "symbolic/polynomial.h"
#include "symbolic/positivity.h"

namespace wick {
namespace {

using Kind = Atom::Kind;

constexpr bool is_unbounded(int64_t bound) { return bound == INT64_MIN || bound == INT64_MAX; }

int64_t saturating_product(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t product = 0;
  if (!is_unbounded(a) && !is_unbounded(b) && !__builtin_mul_overflow(a, b, &product)) return product;
  return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
}

Range operator*(Range a, Range b) {
  const auto [low, high] = std::minmax({saturating_product(a.low, b.low), saturating_product(a.low, b.high),
                                        saturating_product(a.high, b.low), saturating_product(a.high, b.high)});
  return {low, high};
}

Range operator+(Range a, Range b) {
  Range sum;
  if (is_unbounded(a.low) || is_unbounded(b.low) || __builtin_add_overflow(a.low, b.low, &sum.low)) sum.low = INT64_MIN;
  if (is_unbounded(a.high) || is_unbounded(b.high) || __builtin_add_overflow(a.high, b.high, &sum.high)) {
    sum.high = INT64_MAX;
  }
  return sum;
}

Range below(Size extent) {
  const int64_t high = range_of(extent).high;
  return {0, high == INT64_MAX ? high : std::max<int64_t>(high, 1) - 1};
}

Range quotient_range(Size dividend, Size divisor) {
  const Range a = range_of(dividend);
  const Range b = range_of(divisor);
  const int64_t least = std::max<int64_t>(b.low, 1);
  const int64_t greatest = std::max(b.high, least);
  return {is_unbounded(a.low) ? INT64_MIN : symbolic::floor_quotient(a.low, a.low < 0 ? least : greatest),
          is_unbounded(a.high) ? INT64_MAX : symbolic::floor_quotient(a.high, a.high < 0 ? greatest : least)};
}

Range computed_range(const Atom& atom) {
  switch (atom.kind) {
    case Kind::Symbol: return {};
    case Kind::Variable: return below(atom.a);
    case Kind::Quotient: return quotient_range(atom.a, atom.b);
    case Kind::Remainder: return below(atom.b);
    default: break;
  }
  const Range a = range_of(atom.a);
  const Range b = range_of(atom.b);
  if (atom.kind == Kind::Min) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  return {std::max(a.low, b.low), std::max(a.high, b.high)};
}

Range atom_range(const Atom& atom) {
  const Range computed = computed_range(atom);
  const Range guarded = atom.context->guarded_range(atom);
  return {std::max(computed.low, guarded.low), std::min(computed.high, guarded.high)};
}

std::optional<Size> extreme(Size size, bool greatest);

std::optional<Size> atom_extreme(const Atom& atom, bool greatest) {
  if (atom.kind == Kind::Variable) return greatest ? atom.a - 1 : 0;
  const bool divides = atom.kind == Kind::Quotient || atom.kind == Kind::Remainder;
  if (divides && atom.b.variables() != 0) return std::nullopt;
  if (atom.kind == Kind::Remainder) return greatest ? atom.b - 1 : 0;
  const std::optional<Size> a = extreme(atom.a, greatest);
  const std::optional<Size> b = extreme(atom.b, greatest);
  return a && b ? std::optional(rebuild(atom.kind, *a, *b)) : std::nullopt;
}

/// A bound over all values of the loop variables, in terms of symbols alone. It needs terms that are linear in one
/// varying atom, with a scale of known sign.
std::optional<Size> extreme(Size size, bool greatest) {
  if (size.variables() == 0) return size;
  Size bound = filter_terms(size, [](const Term& term) { return term.variables() == 0; });
  for (const Atom* atom : distinct_factors(size)) {
    if (atom->variables == 0) continue;
    const Size scale = long_divide(size, size_of(atom)).quotient;
    if (scale.variables() != 0) return std::nullopt;
    const bool rises = proves_nonnegative(scale);
    if (!rises && !proves_nonnegative(-scale)) return std::nullopt;
    const std::optional<Size> value = atom_extreme(*atom, greatest == rises);
    if (!value) return std::nullopt;
    bound += scale * *value;
  }
  return bound;
}

int64_t least_value(const Atom& atom) { return atom_range(atom).low; }

bool is_at_least(Size size, Size other) {
  if (size.hint() < other.hint()) return false;
  Terms difference = product_of(terms_of(other), {Term{-1, {}}});
  difference.insert(difference.end(), size.polynomial()->terms.begin(), size.polynomial()->terms.end());
  normalize(difference);
  return is_sum_of_nonnegatives(difference, least_value);
}

bool follows_from_a_guard(Size size) {
  HashSet<const Polynomial*> tried;
  return std::ranges::any_of(distinct_factors(size), [&](const Atom* atom) {
    return std::ranges::any_of(atom->context->inequalities_on(*atom), [&](Size known) {
      return tried.insert(known.polynomial()) && is_at_least(size, known);
    });
  });
}

bool proves_without_variables(Size size, int expansions) {
  if (size.is_constant()) return size.hint() >= 0;
  if (is_sum_of_nonnegatives(size.polynomial()->terms, least_value) || follows_from_a_guard(size)) return true;
  const std::optional<Size> expanded = expansions > 0 ? expand_newest_abbreviation(size) : std::nullopt;
  return expanded && proves_without_variables(*expanded, expansions - 1);
}

}  // namespace

Range range_of(Size size) {
  if (size.is_constant()) return {size.hint(), size.hint()};
  Budget::spend(std::ssize(size.polynomial()->terms));
  Range sum{0, 0};
  for (const Term& term : size.polynomial()->terms) {
    Range product{term.coefficient, term.coefficient};
    for (const Atom* atom : term.factors) product = product * atom_range(*atom);
    sum = sum + product;
  }
  return sum;
}

bool proves_nonnegative(Size size) {
  if (size.hint() < 0) return false;
  if (size.is_constant() || range_of(size).low >= 0) return true;
  if (size.variables() != 0) {
    const std::optional<Size> least = extreme(size, false);
    return least && proves_nonnegative(*least);
  }
  return proves_without_variables(size, /*expansions=*/1);
}

}  // namespace wick
