#pragma once

#include "journal/environment.h"

namespace wick::detail {

/// Throws Error if a variable has a value that it cannot have.
Environment read_environment();

}  // namespace wick::detail
