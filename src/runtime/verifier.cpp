#include "runtime/verifier.h"

#include <ATen/core/Tensor.h>
#include <wick/error.h>

#include <cstring>

#include "ops/print.h"
#include "ops/table.h"
#include "runtime/plain_tensors.h"
#include "runtime/reference.h"

namespace wick::detail {
namespace {

/// Rounding differs along a chain of operators, so reals are compared relative to the largest in their tensor.
double tolerance_of(Dtype dtype) {
  if (is_half(dtype)) return dtype == Dtype::F16 ? 4e-3 : 3e-2;
  return dtype == Dtype::F32 ? 1e-4 : 1e-9;
}

at::Tensor differences(const at::Tensor& actual, const at::Tensor& expected, Dtype dtype) {
  if (!is_float(dtype)) return actual.ne(expected);
  const at::Tensor wide = expected.to(at::kDouble);
  const auto scale = wide.nan_to_num(0, 0, 0).abs().max().item<double>();
  return actual.to(at::kDouble).isclose(wide, 0, tolerance_of(dtype) * scale, true).logical_not();
}

}  // namespace

Verifier::Verifier(const ops::Graph& graph, const GraphMemory& memory) : graph_(graph) {
  std::vector<char*> inputs(memory.inputs.begin(), memory.inputs.end());
  std::vector<char*> outputs;
  for (const int32_t storage : graph.outputs) {
    const auto& tensor = *std::ranges::find_if(
        graph.tensors, [&](const ops::Tensor& t) { return !t.is_input_data && t.home == storage; });
    const int64_t bytes = tensor.end_byte().hint();
    expectations_.push_back({&tensor, memory.outputs[outputs.size()], allocate(bytes)});
    outputs.push_back(static_cast<char*>(expectations_.back().expected.mutable_data()));
    if (bytes > 0) std::memset(expectations_.back().actual, 0, bytes);
  }
  if (const ops::Tensor* written = written_input(graph); written != nullptr && !written->is_empty()) {
    const ops::Tensor& input = graph.tensors[graph.inputs[written->home]];
    const int64_t offset = input.offset.hint() * bytes_of(input.dtype);
    expectations_.push_back({&input, inputs[written->home] - offset, allocate(input.end_byte().hint())});
    char* copy = static_cast<char*>(expectations_.back().expected.mutable_data()) + offset;
    std::memcpy(copy, inputs[written->home], input.end_byte().hint() - offset);
    inputs[written->home] = copy;
  }
  run_reference(graph, {inputs, outputs}, true);
}

void Verifier::compare() const {
  const PlainMode mode;
  for (const auto& [tensor, actual_data, expected_storage] : expectations_) {
    if (tensor->is_empty()) continue;
    const at::Tensor expected = tensor_on(expected_storage, *tensor).flatten();
    const at::Tensor actual = tensor_on(borrow(actual_data, tensor->end_byte().hint()), *tensor).flatten();
    const at::Tensor places = differences(actual, expected, tensor->dtype).nonzero();
    if (places.numel() == 0) continue;
    const auto first = places[0].item<int64_t>();
    throw VerifyError(c10::str("t", tensor - graph_.tensors.data(), " differs from LibTorch's in ", places.numel(),
                               " of ", expected.numel(), " elements. Element ", first, " is ",
                               actual[first].item<double>(), " instead of ", expected[first].item<double>(),
                               ". The graph:\n", to_string(graph_)));
  }
}

}  // namespace wick::detail
