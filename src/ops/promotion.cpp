#include "ops/promotion.h"

#include <cmath>
#include <limits>

#include "ir/fold.h"

namespace wick::ops {

Dtype promote(Dtype a, Dtype b) {
  if (a == b) return a;
  if (category(a) != category(b)) return category(a) > category(b) ? a : b;
  if (bytes_of(a) != bytes_of(b)) return bytes_of(a) > bytes_of(b) ? a : b;
  return is_float(a) ? Dtype::F32 : Dtype::I16;
}

void Promotion::add(const Tensor& tensor) {
  add(tensor.is_wrapped_number ? kNumber : (tensor.rank() == 0 ? kZeroDim : kDimensioned), tensor.dtype);
}

void Promotion::add(const Operands& operands, int i) {
  if (operands.is_tensor(i)) {
    add(operands.tensor(i));
  } else if (operands.has(i)) {
    add(kNumber, operands.scalar(i).dtype);
  }
}

Dtype Promotion::result(const Operands& operands) const {
  std::optional<Dtype> result;
  for (const Rank rank : {kDimensioned, kZeroDim, kNumber}) {
    const std::optional<Dtype> dtype = best_[rank];
    if (!dtype || (result && category(*result) >= category(*dtype))) continue;
    result = rank == kNumber && is_float(*dtype) ? operands.default_float() : *dtype;
  }
  if (!result) decline("it has no operands");
  return *result;
}

double greatest_finite(Dtype dtype) {
  switch (dtype) {
    case Dtype::F16: return 65504;
    case Dtype::BF16: return 0x1.FEp127;
    case Dtype::F32: return std::numeric_limits<float>::max();
    default: return std::numeric_limits<double>::max();
  }
}

void require_fits(const Scalar& scalar, Dtype dtype) {
  constexpr const char* kReason = "a number is outside the range of the dtype";
  const double value = scalar.hint();
  if (is_float(dtype)) {
    require(!std::isfinite(value) || std::abs(value) <= greatest_finite(dtype), kReason);
  } else if (dtype != Dtype::Bool && scalar.dtype == Dtype::F64) {
    require(std::abs(value) < 0x1p62, kReason);
    require_fits({Dtype::I64, static_cast<int64_t>(std::ceil(value))}, dtype);
    require_fits({Dtype::I64, static_cast<int64_t>(std::floor(value))}, dtype);
  } else if (dtype != Dtype::Bool) {
    require(ir::constant_bits(dtype, scalar.bits.hint()) == scalar.bits.hint(), kReason);
  }
}

}  // namespace wick::ops
