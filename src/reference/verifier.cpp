#include "reference/verifier.h"

#include <absl/cleanup/cleanup.h>
#include <wick/error.h>

#include <cstring>

#include "graph/print.h"
#include "ir/tolerance.h"
#include "reference/plain_tensors.h"
#include "reference/reference.h"

namespace wick::detail {
namespace {

at::Tensor differences(const at::Tensor& actual, const at::Tensor& expected, Dtype dtype) {
  if (!is_float(dtype)) return actual.ne(expected);
  const at::Tensor wide = expected.to(at::kDouble);
  const auto scale = wide.nan_to_num(0, 0, 0).abs().max().item<double>();
  return actual.to(at::kDouble).isclose(wide, 0, tolerance_of(dtype).whole_model * scale, true).logical_not();
}

}  // namespace

Verifier::Verifier(const ops::Graph& graph, const GraphMemory& memory) : graph_(graph) {
  const PlainMode mode;
  std::vector<char*> outputs;
  for (const int32_t storage : graph.outputs) {
    const auto tensor = std::ranges::find_if(
        graph.tensors, [&](const ops::Tensor& t) { return !t.is_input_data && t.home == storage; });
    const int64_t bytes = tensor->end_byte().hint();
    char* actual = memory.outputs[outputs.size()];
    const c10::Storage expected = allocate(bytes);
    expectations_.push_back({static_cast<ops::TensorId>(tensor - graph.tensors.begin()),
                             tensor_on(borrow(actual, bytes), *tensor), tensor_on(expected, *tensor)});
    outputs.push_back(static_cast<char*>(expected.mutable_data()));
    if (bytes > 0) std::memset(actual, 0, bytes);
  }
  const Snapshot before(graph, memory, graph.writes.size());
  const absl::Cleanup restore = [&] { before.restore(); };
  run_reference(graph, {.inputs = memory.inputs, .outputs = outputs, .calls = memory.calls}, true);
  for (size_t write = 0; write < graph.writes.size(); ++write) {
    const at::Tensor& live = before.parts[write].live;
    expectations_.push_back({graph.inputs[graph.writes[write].home], live, live.clone()});
  }
}

void Verifier::compare() const {
  const PlainMode mode;
  for (const Expectation& expectation : expectations_) {
    if (expectation.expected.numel() == 0) continue;
    const at::Tensor expected = expectation.expected.flatten();
    const at::Tensor actual = expectation.actual.flatten();
    const at::Tensor places = differences(actual, expected, static_cast<Dtype>(expected.scalar_type())).nonzero();
    if (places.numel() == 0) continue;
    const auto first = places[0].item<int64_t>();
    throw VerifyError(c10::str("t", expectation.id, " differs from LibTorch's in ", places.numel(), " of ",
                               expected.numel(), " elements. Element ", first, " is ", actual[first].item<double>(),
                               " instead of ", expected[first].item<double>(), ". The graph:\n", to_string(graph_)));
  }
}

std::vector<Deviation> Verifier::measure() const {
  const PlainMode mode;
  std::vector<Deviation> all;
  for (const Expectation& expectation : expectations_) {
    if (expectation.expected.numel() == 0 || !expectation.expected.is_floating_point()) continue;
    at::Tensor expected = expectation.expected.flatten().to(at::kDouble);
    at::Tensor actual = expectation.actual.flatten().to(at::kDouble);
    const at::Tensor alike = actual.isclose(expected, 0, 0, true).logical_and(expected.isfinite().logical_not());
    expected = expected.masked_fill(alike, 0);
    actual = actual.masked_fill(alike, 0);
    const at::Tensor errors = actual.sub(expected).abs();
    const auto largest = errors.max().item<double>();
    if (largest == 0) {
      all.emplace_back();
      continue;
    }
    const auto length = expected.norm().item<double>();
    all.push_back({.largest = largest,
                   .relative = errors.norm().item<double>() / length,
                   .cosine = actual.dot(expected).item<double>() / (actual.norm().item<double>() * length)});
  }
  return all;
}

}  // namespace wick::detail
