// How the errors of a statement's operands, and its own roundings, bound the error of its result.
#pragma once

#include "interpreter.h"

namespace wick::fuzz {

/// In f64.
struct Operand {
  at::Tensor value;
  at::Tensor bound;
  bool is_exact;
};

/// The bound on the result of one arithmetic operator.
at::Tensor derive_bound(const Statement& statement, std::vector<Operand> operands, const at::Tensor& result);

/// Widens the inexact elements' bounds by what rounding to a type may add.
at::Tensor after_rounding(const at::Tensor& bound, const at::Tensor& value, at::ScalarType type);

/// The statement's arguments, for computing in f64.
Arguments widened_arguments(const Statement& statement);

inline at::Tensor wide(const at::Tensor& tensor) { return tensor.detach().to(at::kDouble); }
inline at::Tensor finite_magnitude(const at::Tensor& tensor) { return tensor.abs().nan_to_num(0, 0, 0); }
inline bool has_any(const at::Tensor& tensor) { return tensor.any().item<bool>(); }
inline double greatest(const at::Tensor& tensor) { return tensor.numel() == 0 ? 0 : tensor.max().item<double>(); }

}  // namespace wick::fuzz
