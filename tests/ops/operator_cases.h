// Draws the operands that a sample is tried on.
#pragma once

#include <random>
#include <string>

#include "operator_samples.h"

namespace wick::test {

constexpr std::array kDtypes{at::kFloat, at::kDouble, at::kHalf, at::kBFloat16, at::kChar,
                             at::kByte,  at::kShort,  at::kInt,  at::kLong,     at::kBool};

struct Case {
  at::ScalarType dtype;
  std::vector<int64_t> sizes;  ///< Those of `a`.
  bool is_plain = false;       ///< Whether `b` has the dtype and sizes of `a`, and all are contiguous.
  bool has_special_values = false;
  uint32_t seed = 0;  ///< Decides the rest.
};

Case draw_case(at::ScalarType dtype, std::mt19937& random);
/// The operands that the sample names, in the order of Operands. Equal cases give equal tensors.
Tensors make_operands(const Sample& sample, const Case& drawn);
std::string describe(const Tensors& operands);

}  // namespace wick::test
