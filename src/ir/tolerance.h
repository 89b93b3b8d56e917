// How far a real result may be from eager's, wherever wick, its tools or its tests compare the two.
#pragma once

#include "ir/dtype.h"

namespace wick {

struct Tolerance {
  double rounding = 0;      // The distance from 1 to the next number.
  double least_normal = 0;  // Below it, results may be flushed.
  // These two are relative to the largest magnitude in a tensor, since rounding differs along a chain of operators.
  double few_operators = 0;
  double whole_model = 0;
};

/// All zeros for integers and booleans.
constexpr Tolerance tolerance_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::F64: return {0x1p-52, 0x1p-1022, 1e-13, 1e-9};
    case Dtype::F32: return {0x1p-23, 0x1p-126, 2e-6, 1e-4};
    case Dtype::F16: return {0x1p-10, 0x1p-14, 2e-3, 4e-3};
    case Dtype::BF16: return {0x1p-7, 0x1p-126, 1.6e-2, 3e-2};
    default: return {};
  }
}

}  // namespace wick
