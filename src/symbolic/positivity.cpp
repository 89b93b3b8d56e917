#include "symbolic/positivity.h"

#include <algorithm>

namespace wick {

// It writes each atom as its least value plus an unknown that is not negative, and looks for a negative coefficient.
bool is_sum_of_nonnegatives(const Terms& terms, absl::FunctionRef<int64_t(const Atom&)> least) {
  constexpr size_t kMostFactors = 10;  // Each doubles the terms.
  const auto is_plainly_so = [&](const Term& term) {
    const auto is_nonnegative = [&](const Atom* atom) { return least(*atom) >= 0; };
    return term.coefficient > 0 && std::ranges::all_of(term.factors, is_nonnegative);
  };
  if (std::ranges::all_of(terms, is_plainly_so)) return true;
  Terms shifted;
  for (const Term& term : terms) {
    if (term.factors.size() > kMostFactors) return false;
    Terms product{Term{term.coefficient, {}}};
    for (const Atom* atom : term.factors) {
      const int64_t low = least(*atom);
      if (low == INT64_MIN || low == INT64_MAX) return false;
      product = product_of(product, low == 0 ? Terms{Term{1, {atom}}} : Terms{Term{1, {atom}}, Term{low, {}}});
    }
    shifted.insert(shifted.end(), product.begin(), product.end());
  }
  normalize(shifted);
  return std::ranges::all_of(shifted, [](const Term& term) { return term.coefficient > 0; });
}

}  // namespace wick
