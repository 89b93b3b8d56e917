// Arithmetic on Sizes, which simplifies as it goes. Every rule holds for all values that the guards allow.
#include "symbolic/size.h"

#include <algorithm>
#include <numeric>

#include "symbolic/bounds.h"
#include "symbolic/context.h"
#include "symbolic/polynomial.h"

namespace wick {
namespace {

using Kind = Atom::Kind;

Context& context_of(Size a, Size b) { return (a.is_constant() ? b : a).polynomial()->context(); }

Size opaque(Kind kind, Size a, Size b) { return context_of(a, b).atom(kind, a, b); }

Size plain_sum(Size a, Size b) {
  Terms terms = terms_of(a);
  const Terms more = terms_of(b);
  terms.insert(terms.end(), more.begin(), more.end());
  return sum_of(std::move(terms));
}

int count_factors(Size size, Kind kind) {
  if (size.is_constant()) return 0;
  int count = 0;
  for (const Term& term : size.polynomial()->terms) {
    for (const Atom* atom : term.factors) count += atom->kind == kind ? 1 : 0;
  }
  return count;
}

/// Undoes a split: (x / d) * d + x % d is x. It writes each x % d as x - (x / d) * d, and keeps what is simpler.
Size merge_splits(Size size) {
  const int quotients = count_factors(size, Kind::Quotient);
  if (quotients == 0) return size;
  for (const Term& term : size.polynomial()->terms) {
    for (const Atom* atom : term.factors) {
      if (atom->kind != Kind::Remainder) continue;
      const Size scale = long_divide(sum_of({term}), size_of(atom)).quotient;
      const Size expanded = plain_sum(atom->a, -(atom->a / atom->b) * atom->b);
      const Size merged = plain_sum(size, scale * plain_sum(expanded, -size_of(atom)));
      const int divisions = count_factors(merged, Kind::Quotient) + count_factors(merged, Kind::Remainder);
      // While its quotient stays, the remainder is what bounds the sum.
      const bool cancels = std::ranges::count(distinct_factors(merged), as_atom(atom->a / atom->b)) == 0;
      if (cancels && divisions < quotients + count_factors(size, Kind::Remainder)) return merge_splits(merged);
    }
  }
  return size;
}

/// Moves every multiple of the divisor that it can prove from `rest` to `quotient`.
struct Reduced {
  Size quotient;
  Size rest;
  bool is_exact;  // The rest is the remainder.
};

Reduced reduce(Size a, Size divisor) {
  auto [quotient, rest] = long_divide(a, divisor);
  if (rest.is(0)) return {quotient, rest, true};
  const int64_t multiples = symbolic::floor_quotient(rest.hint(), divisor.hint());
  const Size shifted = rest - divisor * multiples;
  if (proves_nonnegative(shifted) && proves_nonnegative(divisor - 1 - shifted)) {
    return {quotient + multiples, shifted, true};
  }
  if (!divisor.is_constant()) return {quotient, rest, false};
  const int64_t whole = symbolic::floor_quotient(constant_term(rest), divisor.hint());
  return {quotient + whole, rest - divisor * whole, false};
}

/// a == factor * high + low, where the factor divides the divisor and 0 <= low < factor.
struct CommonFactor {
  Size factor;
  Size high;
  Size low;
};

std::optional<CommonFactor> find_common_factor(Size a, Size divisor) {
  const Terms divisor_terms = terms_of(divisor);
  if (divisor_terms.size() != 1) return std::nullopt;
  const Term& whole = divisor_terms.front();
  for (const Term& term : terms_of(a)) {
    if (term.factors.empty() || term.coefficient == INT64_MIN) continue;
    Term common{std::gcd(term.coefficient, whole.coefficient), {}};
    std::ranges::set_intersection(term.factors, whole.factors, std::back_inserter(common.factors),
                                  [](const Atom* x, const Atom* y) { return x->order > y->order; });
    const Size factor = sum_of({common});
    if (factor.is(1) || factor.hint() <= 0 || !proves_nonnegative(factor)) continue;
    if (const Reduced parts = reduce(a, factor); parts.is_exact)
      return CommonFactor{factor, parts.quotient, parts.rest};
  }
  return std::nullopt;
}

void require_positive(Size divisor) {
  if (divisor.hint() <= 0) throw std::domain_error("a size is divided by a number that is not positive");
}

Size simplest_quotient(Size a, Size divisor) {
  constexpr int64_t kLargestMerged = int64_t{1} << 32;  // A chain of reshapes would multiply its divisors for ever.
  const auto [quotient, rest, is_exact] = reduce(a, divisor);
  if (is_exact) return quotient;
  if (const Atom* inner = as_atom(rest);
      inner != nullptr && inner->kind == Kind::Quotient && inner->b.hint() < kLargestMerged / divisor.hint()) {
    return quotient + inner->a / (inner->b * divisor);
  }
  if (const auto common = find_common_factor(rest, divisor))
    return quotient + common->high / (divisor / common->factor);
  return quotient + opaque(Kind::Quotient, rest, divisor);
}

Size simplest_remainder(Size a, Size divisor) {
  const auto [quotient, rest, is_exact] = reduce(a, divisor);
  if (is_exact) return rest;
  if (const Atom* inner = as_atom(rest);
      inner != nullptr && inner->kind == Kind::Remainder && divide_exactly(inner->b, divisor)) {
    return inner->a % divisor;
  }
  if (const auto common = find_common_factor(rest, divisor)) {
    return common->high % (divisor / common->factor) * common->factor + common->low;
  }
  const Size remainder = opaque(Kind::Remainder, rest, divisor);
  return context_of(rest, divisor).has_guard(remainder, Relation::Zero) ? 0 : remainder;
}

Size simplest_extremum(Kind kind, Size a, Size b) {
  const bool wants_min = kind == Kind::Min;
  if (proves_nonnegative(b - a)) return wants_min ? a : b;
  if (proves_nonnegative(a - b)) return wants_min ? b : a;
  if (Context::precedes(b, a)) std::swap(a, b);
  return opaque(kind, a, b);
}

Size extremum(Kind kind, Size a, Size b) {
  if (symbolic::both_constant(a, b))
    return kind == Kind::Min ? std::min(a.hint(), b.hint()) : std::max(a.hint(), b.hint());
  return context_of(a, b).remember(kind, a, b, [&] { return simplest_extremum(kind, a, b); });
}

}  // namespace

VariableSet Size::variables() const { return is_constant() ? 0 : polynomial_->variables; }

void symbolic::throw_overflow() { throw SizeOverflow(); }

Size symbolic::add(Size a, Size b) {
  if (a.is(0)) return b;
  if (b.is(0)) return a;
  return merge_splits(plain_sum(a, b));
}

Size symbolic::multiply(Size a, Size b) {
  if (a.is(1)) return b;
  if (b.is(1)) return a;
  return sum_of(product_of(terms_of(a), terms_of(b)));
}

bool symbolic::decide_equal(Size a, Size b) {
  if (same(a, b)) return true;
  const bool is_equal = a.hint() == b.hint();
  context_of(a, b).assume(a - b, is_equal ? Relation::Zero : Relation::NonZero);
  return is_equal;
}

bool symbolic::decide_less(Size a, Size b) {
  const bool is_less = a.hint() < b.hint();
  context_of(a, b).assume(is_less ? b - a - 1 : a - b, Relation::NonNegative);
  return is_less;
}

Size operator/(Size a, Size divisor) {
  require_positive(divisor);
  if (symbolic::both_constant(a, divisor)) return symbolic::floor_quotient(a.hint(), divisor.hint());
  if (divisor.is(1)) return a;
  return context_of(a, divisor).remember(Kind::Quotient, a, divisor, [&] { return simplest_quotient(a, divisor); });
}

Size operator%(Size a, Size divisor) {
  require_positive(divisor);
  if (symbolic::both_constant(a, divisor)) return symbolic::floor_remainder(a.hint(), divisor.hint());
  return context_of(a, divisor).remember(Kind::Remainder, a, divisor, [&] { return simplest_remainder(a, divisor); });
}

Size min(Size a, Size b) { return extremum(Kind::Min, a, b); }
Size max(Size a, Size b) { return extremum(Kind::Max, a, b); }

}  // namespace wick
