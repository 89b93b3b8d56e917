// Questions about the loop variables in a Size.
#pragma once

#include <optional>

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
/// The terms that depend on no variable outside `known`.
Size known_part(Size size, VariableSet known);

}  // namespace wick
