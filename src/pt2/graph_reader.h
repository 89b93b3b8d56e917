// Turns a file's graph, and the graphs inside it, into bytecode.
#pragma once

#include <absl/functional/function_ref.h>

#include "pt2/scope.h"
#include "pt2/symbols.h"

namespace wick::detail {

class GraphReader {
 public:
  GraphReader(Bytecode& code, Symbols& symbols) : code_(code), symbols_(symbols) {}

  /// Adds a graph's instructions, and returns its results.
  std::vector<Ref> read(Json graph, std::span<const Ref> inputs);
  /// Calls one of ATen's operators by a name such as "select.int", with defaults for the arguments that are left out.
  std::vector<Ref> call(const std::string& name, std::span<const Ref> operands);
  /// A literal, as an Argument or a ConstantValue.
  static std::optional<c10::IValue> literal_in(Json argument);

 private:
  /// Gives the operand for one of a schema's arguments, unless the default serves.
  using OperandSource = absl::FunctionRef<std::optional<Ref>(const c10::Argument& declared, size_t position)>;
  struct Node {
    explicit Node(Json node);
    [[nodiscard]] std::optional<Json> find(std::string_view name) const;
    [[nodiscard]] Json operator[](size_t position) const;

    std::string_view target;
    std::string_view traceback;
    std::vector<Json> positional;
    std::vector<Json::Member> named;
    std::vector<Json> outputs;
  };

  void read_node(const Node& node, Scope& scope);
  void read_operator(const Node& node, Scope& scope);
  static c10::OperatorHandle find_operator(std::string_view target);
  Instruction make_call(const c10::OperatorHandle& op, OperandSource source);
  void declare(Instruction& instruction, std::span<const Json> outputs, const Scope& scope);
  std::vector<Ref> add(Instruction instruction);
  void bind_results(std::span<const Json> outputs, std::span<const Ref> results, Scope& scope);

  Ref read_argument(Json argument, const Scope& scope);
  Ref read_operand(Json argument, const c10::Argument& declared, const Scope& scope);
  /// Empty unless it is a list.
  std::optional<std::vector<Ref>> read_items(Json argument, const Scope& scope);
  static const c10::TypePtr& element_type_of(const c10::Argument& list);
  Ref make_list(const c10::TypePtr& element, std::span<const Ref> items);

  // In higher_order.cpp. Each returns the node's results.
  std::vector<Ref> read_higher_order(std::string_view name, const Node& node, const Scope& scope);
  std::vector<Ref> read_subgraph(Json argument, std::span<const Ref> inputs);
  std::vector<Ref> read_flat(std::span<const Json> arguments, const Scope& scope);
  Ref read_condition(Json argument, Ref value);
  std::vector<Ref> read_in_modes(const ModelModes& modes, const Node& node, size_t graph, const Scope& scope);
  std::vector<Ref> read_while_loop(const Node& node, const Scope& scope);
  std::vector<Ref> read_scan(Json body, std::vector<Ref> carried, std::span<const Ref> sequences,
                             std::span<const Ref> others);
  std::vector<Ref> read_with_effects(const Node& node, const Scope& scope);
  std::vector<Ref> read_functionalized(const Node& node, bool has_bases, const Scope& scope);
  Ref read_view_of_base(const Node& node, const std::string& prefix, std::span<const Ref> bases, const Scope& scope);
  Ref copy_with_layout(Ref tensor);

  Bytecode& code_;
  Symbols& symbols_;
  ModelModes modes_;
  int depth_ = 0;
};

}  // namespace wick::detail
