#pragma once

#include <deque>

#include "reference/aten_operator.h"

namespace wick::detail {

/// The rules of src/ops, bound to the LibTorch in this process. It is built on first use, and never changes.
class OperatorTable {
 public:
  static const OperatorTable& get();
  OperatorTable();

  /// By a name such as "add.Tensor". Null if it has no rule.
  [[nodiscard]] const AtenOperator* find(std::string_view name) const;

  std::deque<AtenOperator> operators;  // With the in-place and out= forms of the pointwise ones.
  std::vector<std::string> transparent;

 private:
  void bind(const ops::Operator& rule, const c10::OperatorHandle& handle);
  void bind_writing_forms(const ops::Operator& rule, const std::vector<c10::OperatorHandle>& all);
};

/// By a name such as "add.Tensor", or for another namespace "quantized::linear_dynamic".
c10::OperatorHandle aten_handle(const std::string& name);
std::vector<c10::OperatorHandle> all_aten_handles();

}  // namespace wick::detail
