#pragma once

#include <ATen/core/ivalue.h>
#include <absl/functional/function_ref.h>

namespace wick::detail {

/// A copy of a value's lists, tuples and dictionaries, with what `change` makes of each other thing in them.
c10::IValue map_leaves(const c10::IValue& value, absl::FunctionRef<c10::IValue(const c10::IValue&)> change);

}  // namespace wick::detail
