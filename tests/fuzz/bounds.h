// How far each element that wick computes may be from eager's.
//
// Each storage with inexact elements has a shadow of f64 bounds, laid out as it is, so views and partial writes need
// no rules of their own. A bound of 0 demands the same bits, and NaN means that the element is not defined: it is the
// reciprocal of something that may be zero, say.
#pragma once

#include <set>

#include "interpreter.h"

namespace wick::fuzz {

class Bounds {
 public:
  explicit Bounds(const Frame& frame) : frame_(frame) {}

  /// Undefined if all of the tensor's storage is exact.
  [[nodiscard]] at::Tensor of(const at::Tensor& tensor) const;
  [[nodiscard]] bool is_exact(const at::Tensor& tensor) const;

  /// Whether the promises of wick and LibTorch cover these results of the statement.
  [[nodiscard]] bool is_defined(const Statement& statement, const Tensors& results) const;
  /// Whether they cover its write.
  [[nodiscard]] bool can_write(const Statement& statement) const;

  /// The bound on the statement's result, from the operands as they are now. Undefined if it is exact.
  [[nodiscard]] at::Tensor derive(const Statement& statement, const at::Tensor& result) const;
  /// For a tensor that was just written with elements of type `source`.
  void assign(const at::Tensor& tensor, const at::Tensor& bound, at::ScalarType source);
  /// Records a statement that returned new tensors.
  void record(const Statement& statement, const Tensors& results);
  /// Records a statement that copied elements into its subject.
  void record_moving_write(const Statement& statement);

 private:
  [[nodiscard]] Tensors data_operands(const Statement& statement) const;
  [[nodiscard]] bool has_exact_operands(const Statement& statement) const;
  [[nodiscard]] at::Tensor or_zeros(const at::Tensor& tensor) const;
  [[nodiscard]] at::Tensor move(const Statement& statement) const;

  const Frame& frame_;
  std::map<const c10::StorageImpl*, at::Tensor> shadows_;
  std::set<const c10::StorageImpl*> reinterpreted_;
};

}  // namespace wick::fuzz
