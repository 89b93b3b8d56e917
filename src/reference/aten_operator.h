#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <bitset>

#include "graph/operator.h"

namespace wick::detail {

/// A rule, bound to the ATen operator that it describes. Every operator in a traced graph is one.
struct AtenOperator : ops::Operator {
  AtenOperator(ops::Operator rule, c10::OperatorHandle aten)
      : ops::Operator(std::move(rule)), handle(std::move(aten)) {}

  [[nodiscard]] bool returns_list() const {
    return handle.schema().returns()[0].type()->kind() == c10::TypeKind::ListType;
  }

  c10::OperatorHandle handle;
  std::bitset<32> flags;  // The integer arguments that belong to the structure: axes and enumerators.
};

}  // namespace wick::detail
