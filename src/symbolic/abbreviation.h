// A sum over a thousand sizes would make every expression that uses it a thousand terms long. So a long Size gets a
// name: a symbol of its own, which the Evaluator computes once and a kernel takes as one argument.
//
// Arithmetic does not look behind a name, so two forms of one value may differ. That costs a guard or a simplification,
// and never correctness.
#pragma once

#include <vector>

#include "symbolic/polynomial.h"

namespace wick {

/// With its newest abbreviation written out, if any is one of its factors.
std::optional<Size> expand_newest_abbreviation(Size size);

/// Those that a Size relies on at any depth, oldest first. The search stops at the known ones.
std::vector<const Atom*> abbreviations_in(Size size, absl::FunctionRef<bool(const Atom&)> is_known);

}  // namespace wick
