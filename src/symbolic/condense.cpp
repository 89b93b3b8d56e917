#include "symbolic/condense.h"

#include <algorithm>
#include <optional>
#include <set>

#include "symbolic/positivity.h"

namespace wick {
namespace {

/// The values that the guards leave to one expression, which has no constant term and a positive leading one.
struct Allowed {
  Size expression;
  std::optional<int64_t> low{};
  std::optional<int64_t> high{};
  std::set<int64_t> excluded{};

  void add(Relation relation, bool is_negated, int64_t value) {
    if (relation == Relation::NonZero) {
      excluded.insert(value);
      return;
    }
    if (relation == Relation::Zero || !is_negated) low = std::max(low.value_or(value), value);
    if (relation == Relation::Zero || is_negated) high = std::min(high.value_or(value), value);
  }

  /// Leaves only the excluded values that lie between the bounds. The hint is allowed, so neither bound passes it.
  void tighten() {
    while (low && excluded.contains(*low)) ++*low;
    while (high && excluded.contains(*high)) --*high;
    std::erase_if(excluded, [&](int64_t value) { return value < low.value_or(value) || value > high.value_or(value); });
  }
};

std::vector<Allowed> group_by_expression(std::span<const Guard> guards) {
  std::vector<Allowed> groups;
  HashMap<SizeKey, size_t> places;
  for (const auto [size, relation] : guards) {
    const bool is_negated = size.polynomial()->terms.front().coefficient < 0;
    const Size positive = is_negated ? -size : size;
    const Size expression = filter_terms(positive, [](const Term& term) { return !term.factors.empty(); });
    const auto [place, is_new] = places.try_emplace(key_of(expression), groups.size());
    if (is_new) groups.push_back({expression});
    groups[place->second].add(relation, is_negated, symbolic::checked_multiply(constant_term(positive), -1));
  }
  return groups;
}

/// `expression - value`, or its negation, with no simplification that could rely on a guard.
Size offset(Size expression, int64_t value, bool is_negated = false) {
  Terms terms = terms_of(expression);
  const Terms constant = terms_of(-Size(value));
  terms.insert(terms.end(), constant.begin(), constant.end());
  return sum_of(product_of(terms, terms_of(is_negated ? -1 : 1)));
}

/// The ranges of atoms come from the guards on single atoms, so those must stay, and may then prove others.
bool follows_from_ranges(Size expression, Size nonnegative) {
  const auto least = [](const Atom& atom) { return range_of(size_of(&atom)).low; };
  return as_atom(expression) == nullptr && is_sum_of_nonnegatives(terms_of(nonnegative), least);
}

void append_guards(const Allowed& allowed, std::vector<Guard>& guards) {
  const Size expression = allowed.expression;
  if (allowed.low && allowed.low == allowed.high) {
    guards.push_back({offset(expression, *allowed.low), Relation::Zero});
    return;
  }
  const auto require = [&](Size size) {
    if (!follows_from_ranges(expression, size)) guards.push_back({size, Relation::NonNegative});
  };
  if (allowed.low) require(offset(expression, *allowed.low));
  if (allowed.high) require(offset(expression, *allowed.high, /*is_negated=*/true));
  for (const int64_t value : allowed.excluded) {
    if (!follows_from_ranges(expression, offset(expression, symbolic::checked_add(value, 1))))
      guards.push_back({offset(expression, value), Relation::NonZero});
  }
}

}  // namespace

std::vector<Guard> condense(std::span<const Guard> guards) {
  try {
    std::vector<Guard> condensed;
    for (Allowed& allowed : group_by_expression(guards)) {
      allowed.tighten();
      append_guards(allowed, condensed);
    }
    return condensed;
  } catch (const SizeOverflow&) {
    return {guards.begin(), guards.end()};
  }
}

}  // namespace wick
