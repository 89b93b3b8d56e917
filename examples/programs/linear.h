#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/randn.h>

#include <cmath>

namespace programs {

/// A linear layer with random weights. torch::nn::Linear would do, but its header is slow to compile.
class Linear {
 public:
  Linear(int64_t inputs, int64_t outputs)
      : weight_(at::randn({outputs, inputs}) / std::sqrt(3 * inputs)), bias_(at::randn({outputs})) {}

  at::Tensor operator()(const at::Tensor& x) const { return at::linear(x, weight_, bias_); }

 private:
  at::Tensor weight_;
  at::Tensor bias_;
};

}  // namespace programs
