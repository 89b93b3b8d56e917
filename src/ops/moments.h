// Means and variances that hold up on any data. Equal elements have exactly their own value for a mean, and so a
// variance of zero, and the square of an f32 does not overflow.
#pragma once

#include "ops/reducer.h"

namespace wick::ops {

struct Moments {
  View mean;         // In the elements' dtype.
  Element variance;  // In f64.
};

/// Makes a temporary with a value for each result of a reduction.
using MakePartial = absl::FunctionRef<View(Body)>;

/// Finds them in two passes over `x`, which is f32 or f64.
Moments moments_of(Lowering& l, const Reducer& reducer, const Element& x, MakePartial partial);
Moments moments_of(Lowering& l, const Reducer& reducer, const Element& x);

/// The mean alone, in the elements' dtype.
View centre_of(Lowering& l, const Reducer& reducer, const Element& x);

}  // namespace wick::ops
