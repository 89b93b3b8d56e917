#pragma once

#include "ops/operands.h"

namespace wick::detail {

/// Applies a check to an integer tensor that already has data, so that eager can throw at the right call.
bool passes(const ops::DataCheck& check, const Layout& layout, const char* data);

}  // namespace wick::detail
