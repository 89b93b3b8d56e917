// Makes a graph without the tracer, and without LibTorch.
#pragma once

#include <functional>
#include <variant>

#include "ops/table.h"

namespace wick::test {

class GraphBuilder {
 public:
  struct Id {
    ops::TensorId id;
  };
  struct Flag {
    int32_t value;
  };
  using Integers = std::vector<int64_t>;
  using Argument = std::variant<std::monostate, Id, Flag, int64_t, double, bool, Integers>;
  using Finder = std::function<const ops::Operator*(std::string_view name, size_t arguments)>;

  explicit GraphBuilder(Finder find = find_rule) : find_(std::move(find)) { graph.tensors.reserve(kMostTensors); }

  Id input(const Sizes& sizes, Dtype dtype = Dtype::F32) {
    const Id id{static_cast<ops::TensorId>(graph.tensors.size())};
    ops::Tensor& tensor = graph.tensors.emplace_back();
    tensor.dtype = dtype;
    tensor.sizes = sizes;
    set_dense_strides(tensor, last_axis_first(sizes.size()), true);
    tensor.is_input_data = true;
    tensor.home = static_cast<int32_t>(graph.inputs.size());
    graph.inputs.push_back(id.id);
    graph.origins.emplace_back();
    return id;
  }
  Id frozen(const Sizes& sizes) {
    const Id id = input(sizes);
    graph.tensors.back().is_frozen = true;
    return id;
  }

  /// Takes all of the operator's arguments, and gives its first result. Throws ops::Decline.
  Id call(std::string_view name, const std::vector<Argument>& arguments) {
    ops::Graph::Node node{find_(name, arguments.size()), static_cast<int32_t>(graph.arguments.size()),
                          static_cast<ops::TensorId>(graph.tensors.size()), 0};
    for (const Argument& argument : arguments) std::visit([&](const auto& value) { add(value); }, argument);
    ops::infer(*node.op, {graph, node.first_argument, graph.tensors.data()}, graph.tensors, graph.storage_count,
               graph.preconditions);
    node.result_count = static_cast<int32_t>(graph.tensors.size()) - node.first_result;
    graph.nodes.push_back(node);
    return {node.first_result};
  }
  void output(Id result) { graph.outputs.push_back((*this)[result].home); }
  const ops::Tensor& operator[](Id tensor) const { return graph.tensors.at(tensor.id); }

  ops::Graph graph;

 private:
  using Kind = ops::Argument::Kind;
  static constexpr int kMostTensors = 100;

  static const ops::Operator* find_rule(std::string_view name, size_t arguments) {
    static ops::Table table = ops::make_table();
    const auto rule = std::ranges::find(table.operators, name, &ops::Operator::name);
    if (rule == table.operators.end()) throw std::invalid_argument(std::string(name) + " has no rule");
    rule->argument_names.resize(arguments, "argument");
    return &*rule;
  }

  void add(std::monostate /*none*/) { graph.arguments.emplace_back(); }
  void add(Id tensor) { graph.arguments.push_back({Kind::Tensor, 0, tensor.id}); }
  void add(Flag flag) { graph.arguments.push_back({Kind::Flag, 0, flag.value}); }
  void add(bool truth) { graph.arguments.push_back({Kind::Boolean, 0, truth ? 1 : 0}); }
  void add(int64_t integer) { add_slots(Kind::Integer, {integer}); }
  void add(double real) { add_slots(Kind::Real, {std::bit_cast<int64_t>(real)}); }
  void add(const Integers& integers) { add_slots(Kind::Integers, integers); }
  void add_slots(Kind kind, const Integers& values) {
    const auto count = static_cast<uint16_t>(kind == Kind::Integers ? values.size() : 0);
    graph.arguments.push_back({kind, count, static_cast<int32_t>(graph.argument_slots.size())});
    graph.argument_slots.insert(graph.argument_slots.end(), values.begin(), values.end());
  }

  Finder find_;
};

}  // namespace wick::test
