#include "bounds.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "../helpers/guarded_allocator.h"
#include "derivation.h"

namespace wick::fuzz {
namespace {

using at::Tensor;

const c10::StorageImpl* key_of(const Tensor& tensor) { return tensor.storage().unsafeGetStorageImpl(); }

/// A zero for each element of the tensor's storage. Sparse memory stays untouched.
Tensor zeros_beside(const Tensor& tensor, at::ScalarType type) {
  const auto elements = static_cast<int64_t>(tensor.storage().nbytes() / tensor.element_size());
  const bool is_sparse = elements * static_cast<int64_t>(c10::elementSize(type)) >= test::kLeastSparseBytes;
  return is_sparse ? at::empty({elements}, type) : at::zeros({elements}, type);
}

bool has_negative_zero(const Tensor& tensor) {
  return tensor.is_floating_point() && has_any(tensor.eq(0).logical_and(tensor.signbit()));
}

bool fits_in(const Tensor& reals, at::ScalarType type) {
  const int bits = 8 * static_cast<int>(c10::elementSize(type));
  const double end = std::ldexp(1, type == at::kByte ? bits : bits - 1);
  const Tensor x = wide(reals);
  return type == at::kBool || x.gt(type == at::kByte ? -1 : -end).logical_and(x.lt(end)).all().item<bool>();
}

bool repeats_elements(const Tensor& tensor) {
  for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
    if (tensor.stride(axis) == 0 && tensor.size(axis) > 1) return true;
  }
  return false;
}

/// Whether eager's result would depend on the order in which it visits elements.
bool is_racy(const Tensor& target, const Tensor& source) {
  if (key_of(target) != key_of(source)) return false;
  if (target.dtype() != source.dtype()) return true;
  const Tensor marks = zeros_beside(target, at::kBool);
  marks.as_strided(target.sizes(), target.strides(), target.storage_offset()).fill_(true);
  return has_any(marks.as_strided(source.sizes(), source.strides(), source.storage_offset()));
}

/// Eager's vector fmod gives NaN where the quotient overflows, and its scalar tail does not.
bool has_huge_quotient(const Statement& statement, const Tensors& operands) {
  constexpr std::array kUsersOfFmod{"remainder", "fmod", "floor_divide", "div"};
  if (std::ranges::none_of(kUsersOfFmod, [&](const char* name) { return statement.op.starts_with(name); }))
    return false;
  const auto* number = std::get_if<Number>(&statement.arguments[1]);
  const Tensor x = wide(operands[0]);
  const Tensor quotient = number == nullptr ? x / wide(operands[1])
                                            : std::visit([&](double divisor) { return x / divisor; }, number->value);
  return greatest(finite_magnitude(quotient)) > 1e37 || greatest(finite_magnitude(x)) > 1e300 ||
         (number == nullptr && has_any(operands[1].ne(0).logical_and(wide(operands[1]).abs().lt(1e-300))));
}

bool chooses_a_zero(const Statement& statement, const Tensors& operands) {
  const auto is_negative_zero = [](const Argument& argument) {
    const auto* number = std::get_if<Number>(&argument);
    const auto* real = number != nullptr ? std::get_if<double>(&number->value) : nullptr;
    return real != nullptr && *real == 0 && std::signbit(*real);
  };
  return std::ranges::any_of(statement.arguments, is_negative_zero) || std::ranges::any_of(operands, has_negative_zero);
}

}  // namespace

Tensor Bounds::of(const Tensor& tensor) const {
  const auto shadow = shadows_.find(key_of(tensor));
  if (shadow == shadows_.end()) return {};
  return shadow->second.as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
}

bool Bounds::is_exact(const Tensor& tensor) const {
  const Tensor bound = of(tensor);
  return !bound.defined() || !has_any(bound);
}

Tensor Bounds::or_zeros(const Tensor& tensor) const {
  const Tensor bound = of(tensor);
  return bound.defined() ? bound : at::zeros(tensor.sizes(), at::kDouble);
}

Tensors Bounds::data_operands(const Statement& statement) const {
  Tensors operands;
  if (statement.accuracy == Accuracy::Unrelated) return operands;
  for_each_operand(statement, [&](const Value& operand) {
    if (!operand.selects) operands.push_back(frame_[operand.id]);
  });
  return operands;
}

bool Bounds::has_exact_operands(const Statement& statement) const {
  return std::ranges::all_of(data_operands(statement), [&](const Tensor& operand) { return is_exact(operand); });
}

bool Bounds::is_defined(const Statement& statement, const Tensors& results) const {
  const Tensors operands = data_operands(statement);
  if (statement.op == "view.dtype") {  // The bits of a NaN are not promised.
    return !shadows_.contains(key_of(operands[0])) && !has_any(operands[0].isnan());
  }
  if (statement.accuracy != Accuracy::Stepwise && std::ranges::all_of(results, &Tensor::is_floating_point)) return true;
  if (!has_exact_operands(statement)) return false;
  if (statement.accuracy == Accuracy::Stepwise) return !has_huge_quotient(statement, operands);
  return statement.accuracy != Accuracy::Moved || std::ranges::all_of(operands, [&](const Tensor& operand) {
           return !operand.is_floating_point() || fits_in(operand, results[0].scalar_type());
         });
}

bool Bounds::can_write(const Statement& statement) const {
  const Tensor& target = frame_[statement.subject().id];
  if (target.is_floating_point() && reinterpreted_.contains(key_of(target))) return false;
  const bool is_pointwise = !statement.functional.empty() || statement.op == "copy_";
  // Eager rejects a pointwise write to repeated elements, and one that overlaps a dense operand in part.
  if (repeats_elements(target) && !is_pointwise && statement.op != "fill_.Scalar") return false;
  bool is_safe = true;
  for_each_operand(statement, [&](const Value& operand) {
    const Tensor& source = frame_[operand.id];
    if (&operand == &statement.subject()) return;
    const bool is_same = source.dtype() == target.dtype() && source.is_set_to(target);
    const bool is_checked = source.is_non_overlapping_and_dense() && target.is_non_overlapping_and_dense() &&
                            source.dtype() == target.dtype();
    is_safe &= (is_pointwise && (is_same || is_checked)) || !is_racy(target, source);
  });
  return is_safe;
}

Tensor Bounds::move(const Statement& statement) const {
  if (statement.action != Action::Call) return or_zeros(frame_[statement.subject().id]);
  return call_operator(statement.op, widened_arguments(statement), [&](const Value& operand) {
    return operand.selects ? frame_[operand.id] : or_zeros(frame_[operand.id]).clone(at::MemoryFormat::Contiguous);
  })[0];
}

Tensor Bounds::derive(const Statement& statement, const Tensor& result) const {
  const Accuracy accuracy = statement.accuracy;
  if (!result.is_floating_point() || result.numel() == 0) return {};
  const c10::NoGradGuard no_grad;
  const Tensors tensors = data_operands(statement);
  if (accuracy <= Accuracy::Extremum && has_exact_operands(statement) &&
      (accuracy != Accuracy::Extremum || !chooses_a_zero(statement, tensors))) {
    return {};
  }
  if (accuracy == Accuracy::Moved) {
    const bool converts = std::ranges::any_of(tensors, [&](const Tensor& x) { return x.dtype() != result.dtype(); });
    return converts ? after_rounding(move(statement), wide(result), result.scalar_type()) : move(statement);
  }
  std::vector<Operand> operands;
  for (const Tensor& tensor : tensors) {
    const Tensor value = wide(tensor);
    const bool exact = is_exact(tensor);
    operands.push_back(
        {value, exact ? or_zeros(tensor) : after_rounding(of(tensor), value, result.scalar_type()), exact});
  }
  return derive_bound(statement, std::move(operands), result);
}

void Bounds::assign(const Tensor& tensor, const Tensor& bound, at::ScalarType source) {
  if (!bound.defined()) {
    if (const Tensor old = of(tensor); old.defined()) old.fill_(0);
    return;
  }
  Tensor& shadow = shadows_[key_of(tensor)];
  if (!shadow.defined()) shadow = zeros_beside(tensor, at::kDouble);
  const Tensor stored =
      source == tensor.scalar_type() ? bound : after_rounding(bound, wide(tensor), tensor.scalar_type());
  // Of the writes to repeated elements that get here, eager allows only a copy to the same place, which does nothing.
  if (!repeats_elements(tensor)) of(tensor).copy_(stored);
}

void Bounds::record(const Statement& statement, const Tensors& results) {
  if (statement.op == "view.dtype") reinterpreted_.insert(key_of(results[0]));
  if (results.empty()) return;
  const Tensor& result = results[0];
  const auto is_viewed = [&](const Tensor& operand) { return key_of(operand) == key_of(result); };
  if (std::ranges::any_of(data_operands(statement), is_viewed)) return;
  assign(result, derive(statement, result), result.scalar_type());
}

void Bounds::record_moving_write(const Statement& statement) {
  const Tensor& target = frame_[statement.subject().id];
  const bool is_whole = statement.op == "fill_.Scalar" || statement.op == "zero_";
  assign(target, is_whole ? Tensor() : derive(statement, target), target.scalar_type());
}

}  // namespace wick::fuzz
