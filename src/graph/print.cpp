#include "graph/print.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "graph/operator.h"

namespace wick::ops {
namespace {

std::string argument_text(const Graph& graph, const Operands& args, int i) {
  const auto append_tensor = [](std::string* out, TensorId id) {
    *out += id == kNoTensor ? "none" : absl::StrCat("t", id);
  };
  switch (args[i].kind) {
    case Argument::Kind::Tensor: return absl::StrCat("t", args.id(i));
    case Argument::Kind::Tensors: return absl::StrCat("[", absl::StrJoin(args.list(i), ", ", append_tensor), "]");
    case Argument::Kind::Integer: return absl::StrCat(args.size(i).hint());
    case Argument::Kind::Real: return absl::StrCat(args.scalar(i).hint());
    case Argument::Kind::Integers:
      return absl::StrCat(
          "[", absl::StrJoin(std::span(graph.argument_slots).subspan(args[i].index, args[i].count), ", "), "]");
    case Argument::Kind::Flag: return absl::StrCat(args.flag(i));
    case Argument::Kind::Flags: return absl::StrCat("[", absl::StrJoin(args.list(i), ", "), "]");
    case Argument::Kind::Boolean: return args.is_set(i) ? "true" : "false";
    case Argument::Kind::Word: return std::string(args.word(i));
    case Argument::Kind::Cpu: return "cpu";
    default: return "none";
  }
}

}  // namespace

std::string declaration(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph.tensors[id];
  const auto append = [](std::string* out, Size size) { absl::StrAppend(out, size.hint()); };
  return absl::StrCat("t", id, ": ", name_of(tensor.dtype), "[", absl::StrJoin(tensor.sizes, ", ", append), "]");
}

std::string to_string(const Graph& graph, const Graph::Node& node) {
  std::vector<std::string> results;
  bool is_output = false;
  for (TensorId id = node.first_result; id < node.first_result + node.result_count; ++id) {
    results.push_back(declaration(graph, id));
    is_output |= node.op->effect == Effect::Create && std::ranges::binary_search(graph.outputs, graph.tensors[id].home);
  }
  const Operands args(graph, node.first_argument, graph.tensors.data());
  std::vector<std::string> arguments;
  arguments.reserve(node.op->argument_names.size());
  for (int i = 0; i < std::ssize(node.op->argument_names); ++i) arguments.push_back(argument_text(graph, args, i));
  return absl::StrCat(absl::StrJoin(results, ", "), results.empty() ? "" : " = ", node.op->name, "(",
                      absl::StrJoin(arguments, ", "), is_output ? "), held" : ")");
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (const TensorId input : graph.inputs) absl::StrAppend(&text, "  input ", declaration(graph, input), "\n");
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    absl::StrAppend(&text, "  #", number, " ", to_string(graph, graph.nodes[number]), "\n");
  }
  for (const Precondition& condition : graph.preconditions) {
    absl::StrAppend(
        &text, "  requires t", condition.tensor,
        condition.nonzero_as ? " != 0" : absl::StrCat(" in [", condition.low.hint(), ", ", condition.high.hint(), ")"),
        "\n");
  }
  return text;
}

}  // namespace wick::ops
