#include "symbolic/positivity.h"

#include <algorithm>

namespace wick {

// It writes each atom as its least value plus an unknown that is not negative, and looks for a negative coefficient.
bool is_sum_of_nonnegatives(const Terms& terms, absl::FunctionRef<int64_t(const Atom&)> least) {
  Terms shifted;
  for (const Term& term : terms) {
    Terms product{Term{term.coefficient, {}}};
    for (const Atom* atom : term.factors) {
      const int64_t low = least(*atom);
      if (low == INT64_MIN || low == INT64_MAX) return false;
      product = product_of(product, {Term{1, {atom}}, Term{low, {}}});
    }
    shifted.insert(shifted.end(), product.begin(), product.end());
  }
  normalize(shifted);
  return std::ranges::all_of(shifted, [](const Term& term) { return term.coefficient > 0; });
}

}  // namespace wick
