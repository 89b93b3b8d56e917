#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "catalog.h"

namespace wick::bench {

using Inputs = std::vector<at::Tensor>;
using Function = std::function<at::Tensor(const Inputs&)>;

struct Workload {
  Function function;
  Inputs inputs;
  /// The same call at other values of the sizes that a server would vary.
  std::vector<Inputs> other_inputs{};
  /// The tensors that `function` captures.
  std::vector<at::Tensor> weights{};
  double flops = 0;
  /// The rows of embedding tables that a call does not look up.
  int64_t unread_bytes = 0;
  /// The size that varies is measured at 1, a value for which wick may compile again.
  bool measured_at_one = false;
  /// Calls before the contenders are in their steady state.
  int warm_up_calls = 3;
  /// Eager's result, filled in by instantiate().
  at::Tensor expected{};
};

struct Image {
  int64_t height;
  int64_t width;
};

/// A workload measured on make_inputs(sizes[0]). The other two sizes teach wick what varies.
template <class Size = int64_t, class MakeInputs>
Workload at_sizes(const std::array<Size, 3>& sizes, const MakeInputs& make_inputs, const Function& function) {
  return {.function = function,
          .inputs = make_inputs(sizes[0]),
          .other_inputs = {make_inputs(sizes[1]), make_inputs(sizes[2])}};
}

Workload mlp();
Workload lstm();
Workload bert(int64_t length);
Workload resnet18();
Workload decode();

Workload stock_lstm();
Workload stock_gru();
Workload stock_encoder();
Workload python_encoder();
Workload depthwise_network();

/// The greatest difference from `expected`, relative to each element's magnitude plus the mean magnitude.
/// Throws std::runtime_error if that exceeds the dtype's tolerance, or if sizes or dtypes differ.
double check_values(const at::Tensor& actual, const at::Tensor& expected);

/// As check_values(), and the strides must be the same too.
double check_result(const at::Tensor& actual, const at::Tensor& expected);

/// Traces, freezes and optimises the workload for its inputs. Its first two calls optimise it further.
Function torchscript_function(const Workload& workload);

}  // namespace wick::bench
