#pragma once

#include "symbolic/polynomial.h"

namespace wick {

/// Proves that a sum is not negative, given the least value of each atom, or INT64_MIN where it has none.
bool is_sum_of_nonnegatives(const Terms& terms, absl::FunctionRef<int64_t(const Atom&)> least);

}  // namespace wick
