#include "symbolic/abbreviation.h"

#include <algorithm>

#include "symbolic/context.h"

namespace wick {
namespace {

constexpr int kMostSummands = 6;
constexpr int kMostDistinctAtoms = 12;
constexpr int kMostLength = 120;

/// The product of a few short sizes has many terms too, but must stay as it is, so that a view can take it apart.
bool is_long(Size size) {
  if (size.is_constant() || size.variables() != 0 || size.polynomial()->length <= kMostSummands) return false;
  const auto is_summand = [](const Term& term) { return term.factors.size() == 1; };
  if (size.polynomial()->length > kMostLength ||
      std::ranges::count_if(size.polynomial()->terms, is_summand) > kMostSummands) {
    return true;
  }
  HashSet<const Atom*> seen;
  int distinct = 0;
  for_each_atom(size, [&](const Atom& atom) { distinct += seen.insert(&atom) ? 1 : 0; });
  return distinct > kMostDistinctAtoms;
}

}  // namespace

Size symbolic::abbreviate_if_long(Size size) {
  if (!is_long(size)) return size;
  Context& context = size.polynomial()->context();
  // Solving does not look behind a name either, and what it has found may make the name needless.
  if (context.is_solving()) size = context.solved(size);
  return is_long(size) ? context.abbreviation(size) : size;
}

std::optional<Size> expand_newest_abbreviation(Size size) {
  const Atom* newest = nullptr;
  for (const Atom* atom : distinct_factors(size)) {
    if (atom->is_abbreviation() && (newest == nullptr || atom->order > newest->order)) newest = atom;
  }
  if (newest == nullptr) return std::nullopt;
  const auto [scale, rest] = long_divide(size, size_of(newest));
  Terms terms = product_of(terms_of(scale), terms_of(newest->b));
  std::ranges::copy(terms_of(rest), std::back_inserter(terms));
  return sum_of(std::move(terms));
}

std::vector<const Atom*> abbreviations_in(Size size, absl::FunctionRef<bool(const Atom&)> is_known) {
  std::vector<const Atom*> found;
  HashSet<const Atom*> seen;
  const auto note = [&](const Atom& atom) {
    if (atom.is_abbreviation() && !is_known(atom) && seen.insert(&atom)) found.push_back(&atom);
  };
  for_each_atom(size, note);
  for (size_t next = 0; next < found.size(); ++next) for_each_atom(found[next]->b, note);  // NOLINT(*-loop-convert)
  std::ranges::sort(found, {}, &Atom::order);
  return found;
}

}  // namespace wick
