#include "graph/operator.h"

namespace wick::ops {
namespace {

void check_fits_target(const Operator& op, const Layout& result, const Layout& target) {
  require(result.dtype == target.dtype || (op.casts_to_target && can_cast(result.dtype, target.dtype)),
          "its result has another dtype than the tensor that it writes");
  require(std::ranges::equal(result.sizes, target.sizes), "its result has other sizes than the tensor that it writes");
}

}  // namespace

void decline(const char* reason) { throw Decline(reason); }

const Tensor* written_by(const Graph& graph, const Graph::Node& node) {
  if (node.op->effect != Effect::Write) return nullptr;
  return &graph.tensors[graph.arguments[node.first_argument + node.op->target].index];
}

void infer(const Operator& op, const Operands& operands, std::vector<Tensor>& tensors, int32_t& storage_count,
           std::vector<Precondition>& preconditions) {
  const size_t first = tensors.size();
  Results results(tensors, preconditions);
  op.shape(operands, results);
  if (op.effect == Effect::Write) {
    check_fits_target(op, tensors.back(), operands.tensor(op.target));
    tensors.pop_back();
  }
  for (Tensor& result : std::span(tensors).subspan(first)) {
    result.is_input_data = op.effect != Effect::Create && operands.tensor(0).is_input_data;
    result.home = op.effect == Effect::Create ? storage_count++ : operands.tensor(0).home;
  }
}

}  // namespace wick::ops
