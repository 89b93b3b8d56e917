// The rule of an operator that wick does not compile, but whose results' layouts are known beforehand.
#pragma once

#include "graph/operator.h"

namespace wick::ops {

/// The arguments of such a node, whatever the operator's own.
namespace call_argument {
constexpr int kTensors = 0;
constexpr int kNumbers = 1;  // Reals are there as their bits.
constexpr int kForms = 2;    // Flags. For each result: its dtype, its rank, and its axes from the innermost out.
constexpr int kSizes = 3;    // Of all results.
}  // namespace call_argument

Operator make_library_call(std::string name, const Callee& callee);

}  // namespace wick::ops
