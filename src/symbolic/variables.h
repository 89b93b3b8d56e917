// Questions about the loop variables in a Size.
#pragma once

#include <optional>

#include "symbolic/bounds.h"
#include "symbolic/polynomial.h"

namespace wick {

using Variables = absl::InlinedVector<const Atom*, 8>;

inline Size extent_of(const Atom* variable) { return variable->a; }

/// In the order of their indices.
Variables variables_in(Size size);
VariableSet set_of(const Variables& variables);
/// The sum of the variables.
Size domain_of(const Variables& variables);
/// The product of their extents.
Size volume_of(const Variables& variables);

/// How much a Size grows with each step of a variable, unless that varies.
std::optional<Size> stride_along(Size size, const Atom* variable);
/// How much a Size grows from any multiple of `period` to `distance` further along a variable, if no variable affects
/// that.
std::optional<Size> step_within_period(Size size, const Atom* variable, int period, int distance);
/// Bounds on how much a Size grows with each step of a variable.
Range steps_along(Size size, const Atom* variable);
/// The terms that depend on no variable outside `known`.
Size known_part(Size size, VariableSet known);

}  // namespace wick
