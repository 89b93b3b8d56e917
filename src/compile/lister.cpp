#include "compile/lister.h"

#include <absl/strings/str_cat.h>

#include <map>
#include <set>

#include "graph/operator.h"
#include "graph/print.h"
#include "ir/print.h"
#include "x86/backend.h"

namespace wick::detail {
namespace {

class KernelLister {
 public:
  KernelLister(size_t first_call, Isa isa) : first_call_(first_call), isa_(isa) {}

  void operator()(const schedule::Launch& launch) {
    add(launch, "");
    finish();
  }

  void operator()(const schedule::Products& products) {
    for (const schedule::Multiplication& part : products.parts) add(part);
    finish();
  }

  void operator()(const schedule::Attention& attention) {
    nodes_.insert(first_call_ + attention.scores.origin.node);
    add(attention.softmax, "; On each block of scores:\n");
    add(attention.mix);
    finish();
  }

  void operator()(const schedule::Recurrence& recurrence) {
    for (const auto& [product, kernel] : recurrence.rounds) {
      add({product, std::nullopt});
      add(kernel, "; After the product of each step:\n");
    }
    finish();
  }

  void operator()(const ir::Invocation& call) {
    nodes_.insert(first_call_ + call.origin.node);
    finish();
  }

  void operator()(const schedule::Pack& /*pack*/) {}
  void operator()(const schedule::Encode& /*encode*/) {}
  void operator()(const ir::Check& /*check*/) {}

  std::vector<GraphListing::Kernel> kernels;

 private:
  void add(const schedule::Multiplication& part) {
    nodes_.insert(products_.emplace_back(first_call_ + part.product.origin.node));
    if (part.epilogue) add(*part.epilogue, "; On each block of the product:\n");
  }

  void add(const schedule::Launch& launch, std::string_view heading) {
    for (const ir::Origin& origin : launch.origins) nodes_.insert(first_call_ + origin.node);
    const auto [known, is_new] = assemblies_.try_emplace({launch.kernel.pointer_count, to_string(launch.kernel)});
    if (is_new) x86::assemble(launch.kernel, {.isa = isa_, .listing = &known->second});
    absl::StrAppend(&assembly_, heading, known->second);
  }

  void finish() {
    kernels.push_back({{nodes_.begin(), nodes_.end()}, assembly_, products_});
    nodes_.clear();
    products_.clear();
    assembly_.clear();
  }

  size_t first_call_;
  Isa isa_;
  HashMap<std::pair<int64_t, std::string>, std::string> assemblies_;
  std::set<size_t> nodes_;
  std::vector<size_t> products_;
  std::string assembly_;
};

}  // namespace

std::vector<GraphListing::Node> list_nodes(const ops::Graph& graph, const Slots& slots) {
  std::vector<GraphListing::Node> nodes;
  std::vector<size_t> maker(graph.tensors.size());
  for (int32_t input = 0; input < std::ssize(graph.inputs); ++input) {
    maker[graph.inputs[input]] = nodes.size();
    nodes.push_back({absl::StrCat(declaration(graph, graph.inputs[input]), " = ", slots.input_name(input)), {}});
  }

  const auto storage_of = [&](ops::TensorId id) {
    return std::pair(graph.tensors[id].is_input_data, graph.tensors[id].home);
  };
  std::map<std::pair<bool, int32_t>, size_t> last_writer;
  for (const ops::Graph::Node& node : graph.nodes) {
    std::set<size_t> operands;
    for_each_operand(graph, node, [&](ops::TensorId id) {
      operands.insert(maker[id]);
      if (const auto writer = last_writer.find(storage_of(id)); writer != last_writer.end())
        operands.insert(writer->second);
    });
    std::fill_n(maker.begin() + node.first_result, node.result_count, nodes.size());
    if (node.op->effect == ops::Effect::Write) {
      const ops::Operands arguments(graph, node.first_argument, graph.tensors.data());
      last_writer[storage_of(arguments.id(node.op->target))] = nodes.size();
    }
    nodes.push_back({to_string(graph, node), {operands.begin(), operands.end()}});
  }
  return nodes;
}

std::vector<GraphListing::Kernel> list_kernels(const ops::Graph& graph, const schedule::Sequence& sequence, Isa isa) {
  KernelLister lister(graph.inputs.size(), isa);
  for (const schedule::Step& step : sequence.steps) std::visit(lister, step);
  return std::move(lister.kernels);
}

}  // namespace wick::detail
