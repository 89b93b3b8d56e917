// Operators that LibTorch runs as one opaque kernel, written again as calls of plain ones that the tracer records.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/stack.h>

#include <span>

#include "graph/operands.h"
#include "trace/eligibility.h"

namespace wick::detail {

using Arguments = c10::ArrayRef<c10::IValue>;

struct Decomposition {
  const char* name;
  /// Throws ops::Decline, before it calls any operator, unless the arguments are ordinary and valid.
  torch::jit::Stack (*run)(Arguments arguments);
};

std::span<const Decomposition> recurrent_decompositions();
std::span<const Decomposition> transformer_decompositions();

/// Declines a tensor that is undefined, empty, not plain or of another rank, and one that autograd follows.
inline const at::Tensor& ordinary(const c10::IValue& value, int64_t rank) {
  ops::require(value.isTensor() && value.toTensor().defined());
  const at::Tensor& tensor = value.toTensor();
  if (const char* reason = check_operand(*tensor.unsafeGetTensorImpl())) ops::decline(reason);
  ops::require(tensor.dim() == rank && tensor.numel() > 0);
  return tensor;
}

inline const at::Tensor& ordinary_real(const c10::IValue& value, int64_t rank) {
  const at::Tensor& tensor = ordinary(value, rank);
  ops::require_product_dtype(static_cast<Dtype>(tensor.scalar_type()));
  return tensor;
}

inline const at::Tensor& ordinary_real(const c10::IValue& value, std::initializer_list<int64_t> sizes) {
  const at::Tensor& tensor = ordinary_real(value, std::ssize(sizes));
  ops::require(tensor.sizes().equals(sizes), "the sizes do not match");
  return tensor;
}

/// Among those of the arguments that are tensors.
inline void require_dtype_of(const at::Tensor& first, Arguments arguments) {
  for (const c10::IValue& value : arguments) {
    ops::require(!value.isTensor() || !value.toTensor().defined() || value.toTensor().dtype() == first.dtype(),
                 "the dtypes differ");
  }
}

}  // namespace wick::detail
