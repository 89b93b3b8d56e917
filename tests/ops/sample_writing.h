// What the files of samples share.
#pragma once

#include <ATen/ATen.h>

#include <cmath>

#include "operator_samples.h"

namespace wick::test {

inline Tensors listed(const at::Tensor& tensor) { return {tensor}; }
inline Tensors listed(Tensors tensors) { return tensors; }
template <class... Ts>
Tensors listed(const std::tuple<Ts...>& tuple) {
  return std::apply([](const auto&... tensors) { return Tensors{tensors...}; }, tuple);
}

/// For eager's running mean, which is infinite or NaN by where in the row an infinity lies.
inline at::Tensor no_inf(const at::Tensor& x) { return x.nan_to_num(NAN, 1, -1); }

/// Distinct values within 1/4 of zero, so that long sums of products keep their operands' magnitude.
inline at::Tensor weights(at::IntArrayRef sizes) {
  return at::arange(c10::multiply_integers(sizes), at::kFloat).mul(1.7).add(1).sin().div(4).view(sizes);
}

// Only a macro can quote the expression.
#define SAMPLE(name, match, ...)                                              \
  Sample {                                                                    \
    #name, Match::match, #__VA_ARGS__, [](Operands& operands) {               \
      [[maybe_unused]] auto& [a, b, c, mask, index, row, channel] = operands; \
      return listed(__VA_ARGS__);                                             \
    }                                                                         \
  }

// The families of data_samples.cpp and image_samples.cpp.
std::vector<Sample> scatters();
std::vector<Sample> orders();
std::vector<Sample> losses();
std::vector<Sample> pools();
std::vector<Sample> resampling();
std::vector<Sample> convolutions();

}  // namespace wick::test
