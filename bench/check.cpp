#include "check.h"

#include <ATen/TensorOperators.h>

#include <limits>
#include <stdexcept>

#include "ir/tolerance.h"

namespace wick::bench {
namespace {

double relative_error(const at::Tensor& actual, const at::Tensor& expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (actual.equal(expected)) return 0;
  if (!expected.is_floating_point()) return kInfinity;
  const at::Tensor a = actual.to(at::kDouble);
  const at::Tensor e = expected.to(at::kDouble);
  const at::Tensor magnitude = e.abs().nan_to_num(0, 0);
  const at::Tensor same = (a == e).logical_or(a.isnan().logical_and(e.isnan()));
  const at::Tensor error = (a - e).abs() / (magnitude + magnitude.mean());
  return error.masked_fill(same, 0).nan_to_num(kInfinity, kInfinity).max().item<double>();
}

}  // namespace

double check_values(const at::Tensor& actual, const at::Tensor& expected) {
  if (actual.sizes() != expected.sizes() || actual.dtype() != expected.dtype()) {
    throw std::runtime_error(c10::str("the result is ", actual.scalar_type(), actual.sizes(), ", and eager's is ",
                                      expected.scalar_type(), expected.sizes()));
  }
  const double error = relative_error(actual, expected);
  if (error > tolerance_of(static_cast<Dtype>(expected.scalar_type())).whole_model) {
    throw std::runtime_error(c10::str("the result differs from eager's, with a relative error of ", error));
  }
  return error;
}

double check_result(const at::Tensor& actual, const at::Tensor& expected) {
  const double error = check_values(actual, expected);
  if (actual.strides() != expected.strides()) {
    throw std::runtime_error(
        c10::str("the result has strides ", actual.strides(), ", and eager's has ", expected.strides()));
  }
  return error;
}

}  // namespace wick::bench
