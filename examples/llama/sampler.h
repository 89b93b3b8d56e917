#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <random>

namespace llama {

/// Draws one of the likeliest tokens. At a temperature of 0 it always takes the very likeliest.
class Sampler {
 public:
  Sampler(double temperature, int64_t top_k, uint64_t seed) : temperature_(temperature), top_k_(top_k), random_(seed) {}

  /// Throws std::runtime_error if a logit is NaN.
  int64_t operator()(const at::Tensor& logits);

 private:
  double temperature_;
  int64_t top_k_;
  std::mt19937_64 random_;
};

}  // namespace llama
