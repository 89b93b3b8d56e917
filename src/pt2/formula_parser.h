// The formulas in a file: sizes as SymPy prints its objects, and conditions as Python. Both are parsed, never run.
#pragma once

#include <absl/functional/function_ref.h>

#include <variant>

#include "model/expression.h"

namespace wick::detail {

/// Gives the number of a variable, or a constant. It gets the name of a symbol, or for a reference such as
/// L['batch']['ids'].size()[0] the path "batch.ids.size.0".
using NameResolver = absl::FunctionRef<std::variant<int32_t, Number>(std::string_view name)>;

/// Throws Error for what it does not understand.
Expression parse_formula(std::string_view text, NameResolver resolve);

}  // namespace wick::detail
