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

bool proves_directly(Size size) {
  if (size.hint() < 0) return false;
  return size.is_constant() || is_sum_of_nonnegatives(size.polynomial()->terms, least_value) ||
         follows_from_a_guard(size);
}

/// scale * value + weight * rest + constant, without the simplifications of ordinary arithmetic, which ask for proofs.
Size combined(Size scale, Size value, int64_t weight, Size rest, int64_t constant) {
  Terms terms = product_of(terms_of(scale), terms_of(value));
  std::ranges::copy(product_of(terms_of(rest), {Term{weight, {}}}), std::back_inserter(terms));
  terms.push_back({constant, {}});
  return sum_of(std::move(terms));
}

bool proves_by_elimination(Size size, int steps);

/// For scale * atom + rest, with the atom replaced by a bound in terms of its operands.
bool proves_without(const Atom& atom, Size scale, bool rises, Size rest, int steps) {
  const auto with = [&](Size value) { return proves_by_elimination(combined(scale, value, 1, rest, 0), steps); };
  if (atom.kind == Kind::Remainder) return with(rises ? 0 : combined(1, atom.b, 0, 0, -1));
  if (atom.kind != Kind::Quotient)
    return rises == (atom.kind == Kind::Min) ? with(atom.a) && with(atom.b) : with(atom.a) || with(atom.b);
  // d * (a / d) lies in [a - d + 1, a], and a multiple of d that is above -d is not negative.
  const int64_t divisor = atom.b.hint();
  const Size dividend = combined(1, atom.a, 0, 0, rises ? 1 - divisor : 0);
  return proves_by_elimination(combined(scale, dividend, divisor, rest, divisor - 1), steps);
}

/// The sizes of pooled and strided images are quotients, which no range relates to the sizes that they came from.
bool proves_by_elimination(Size size, int steps) {
  constexpr int64_t kLargestDivisor = 1 << 10;  // So that no coefficient overflows.
  constexpr int kLongestExpression = 64;
  if (proves_directly(size)) return true;
  if (size.hint() < 0 || steps == 0 || size.polynomial()->length > kLongestExpression) return false;
  const Atom* newest = nullptr;
  for (const Atom* atom : distinct_factors(size)) {
    const bool is_opaque = atom->is_leaf() || (atom->kind == Kind::Quotient &&
                                               (!atom->b.is_constant() || atom->b.hint() > kLargestDivisor));
    if (!is_opaque && (newest == nullptr || atom->order > newest->order)) newest = atom;
  }
  if (newest == nullptr) return false;
  const auto [scale, rest] = long_divide(size, size_of(newest));
  const bool rises = proves_by_elimination(scale, steps / 2);
  return (rises || proves_by_elimination(combined(0, 0, -1, scale, 0), steps / 2)) &&
         proves_without(*newest, scale, rises, rest, steps - 1);
}

bool proves_without_variables(Size size) {
  constexpr int kMostSteps = 5;
  try {
    if (proves_by_elimination(size, kMostSteps)) return true;
  } catch (const SizeOverflow&) {
    return false;
  }
  const std::optional<Size> expanded = expand_newest_abbreviation(size);
  return expanded && proves_directly(*expanded);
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
  return proves_without_variables(size);
}

}  // namespace wick
