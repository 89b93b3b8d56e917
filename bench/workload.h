#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

#include <functional>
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

/// Traces, freezes and optimises the workload for its inputs. Its first two calls optimise it further.
Function torchscript_function(const Workload& workload);

}  // namespace wick::bench
