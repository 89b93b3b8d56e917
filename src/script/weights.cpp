// What wick needs to know of a torch::jit::Module.
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <wick/detail/model.h>

namespace wick::detail {
namespace {

struct Findings {
  Weights& weights;
  bool has_hidden_operators = false;

  void search(const torch::jit::Block& block) {
    for (const torch::jit::Node* node : block.nodes()) {
      if (node->kind() == c10::prim::Constant && node->hasAttribute(c10::attr::value) &&
          node->kindOf(c10::attr::value) == torch::jit::AttributeKind::t) {
        weights.parameters.push_back(node->t(c10::attr::value));
      }
      const std::string_view kind = node->kind().toQualString();
      has_hidden_operators |=
          kind.find("MKLDNN") != std::string_view::npos || kind.find("mkldnn") != std::string_view::npos;
      for (const torch::jit::Block* inner : node->blocks()) search(*inner);
    }
  }
};

}  // namespace

Weights script_weights(const torch::jit::Module& module) {
  Weights weights;
  for (const at::Tensor& parameter : module.parameters()) weights.parameters.push_back(parameter);
  for (const at::Tensor& buffer : module.buffers()) weights.buffers.push_back(buffer);

  Findings findings{weights};
  bool is_optimized = false;
  const ScriptScope scope;  // Asking for an executor makes it, with the setting of the moment.
  for (const torch::jit::Method& method : module.get_methods()) {
    if (!method.function().isGraphFunction()) continue;
    findings.search(*method.graph()->block());
    is_optimized |= method.name() == "forward" && toGraphFunction(method.function()).get_executor().isOptimized();
  }
  if (findings.has_hidden_operators) {
    weights.warnings.emplace_back(
        "this module went through optimize_for_inference, whose operators wick cannot see. Compile it as it was "
        "before.");
  }
  if (is_optimized) {
    weights.warnings.emplace_back(
        "this module has already run, so TorchScript may have fused operators where wick cannot see them. Compile a "
        "module before its first call, or compile its clone().");
  }
  return weights;
}

ScriptScope::ScriptScope() : was_optimizing_(torch::jit::getGraphExecutorOptimize()) {
  torch::jit::setGraphExecutorOptimize(false);
}

ScriptScope::~ScriptScope() { torch::jit::setGraphExecutorOptimize(was_optimizing_); }

}  // namespace wick::detail
