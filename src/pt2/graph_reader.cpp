#include "pt2/graph_reader.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "model/builtins.h"
#include "model/interpreter.h"
#include "pt2/enumerations.h"
#include "pt2/errors.h"
#include "pt2/stack_trace.h"
#include "reference/operator_table.h"

namespace wick::detail {
namespace {

constexpr int kMostGraphDepth = 32;
constexpr int64_t kKeywordKind = 2;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// These reach outside the process, or give a tensor memory that it does not have.
bool is_forbidden(std::string_view name) {
  return is_among(name,
                  {"aten::from_file", "aten::save", "aten::_efficientzerotensor", "aten::_nested_view_from_buffer",
                   "inductor::_reinterpret_tensor", "inductor::_alloc_from_pool", "inductor::resize_storage_bytes_"}) ||
         name.starts_with("c10d::") || name.starts_with("_c10d_") || name.starts_with("symm_mem::");
}

/// Those without the underscore take the same arguments, and check them.
std::string_view checked_form(std::string_view name) {
  if (name == "_unsafe_index") return "index";
  if (name == "_unsafe_index_put") return "index_put";
  return name == "lift_fresh_copy" ? "clone" : name;
}

/// A graph gives an operator tensors with storages of their own.
bool must_see_storage(const Instruction& instruction, const Bytecode& code) {
  const std::string& name = instruction.op.value().schema().name();
  if (name == "aten::as_strided") {
    const Ref offset = instruction.operands.back();
    return !is_constant(offset) || !code.constants[~offset].isNone();
  }
  return name.starts_with("aten::as_strided") || name.starts_with("aten::resize") ||
         is_among(name, {"aten::sym_storage_offset", "aten::storage_offset", "aten::is_set_to", "aten::set_",
                         "aten::set", "aten::_print"});
}

void find_written(Instruction& instruction, const Bytecode& code) {
  const c10::FunctionSchema& schema = instruction.op.value().schema();
  const auto may_be_set = [&](const char* flag) {
    const std::optional<int> position = schema.argumentIndexWithName(flag);
    if (!position) return false;
    const Ref operand = instruction.operands[*position];
    return !is_constant(operand) || code.constants[~operand] != c10::IValue(false);
  };
  // The norms do not say that they write their statistics.
  const bool is_training = may_be_set("training") || may_be_set("use_input_stats");
  for (int32_t position = 0; position < std::ssize(schema.arguments()); ++position) {
    const c10::Argument& argument = schema.arguments()[position];
    const bool is_statistic = is_training && argument.name().starts_with("running_") &&
                              !is_constant(instruction.operands[position]) && !schema.name().ends_with("_functional");
    if (is_statistic || (argument.alias_info() != nullptr && argument.alias_info()->isWrite()))
      instruction.written.push_back(position);
  }
}

void add_assertion(Bytecode& code, Ref condition, std::string message) {
  const auto check = [message = std::move(message)](Stack& stack) {
    if (!to_number(torch::jit::pop(stack)).is_true())
      refuse("an assertion of the model has failed: ", in_quotes(message));
  };
  code.add({.operands = {condition}, .function = check});
}

}  // namespace

GraphReader::Node::Node(Json node) : target(node["target"].text()), outputs(node["outputs"].items()) {
  if (const std::optional<Json> trace = node["metadata"].find("stack_trace")) traceback = trace->text();
  for (const Json input : node["inputs"].items()) {
    const std::optional<Json> kind = input.find("kind");
    const std::string_view name = input["name"].text();
    if (name.empty() || !kind || kind->integer() != kKeywordKind) positional.push_back(input["arg"]);
    named.push_back({name, input["arg"]});
  }
}

std::optional<Json> GraphReader::Node::find(std::string_view name) const {
  const auto found = std::ranges::find(named, name, &Json::Member::key);
  return found == named.end() ? std::nullopt : std::optional(found->value);
}

Json GraphReader::Node::operator[](size_t position) const {
  if (position >= positional.size()) refuse_as_corrupt(in_quotes(target), " has too few arguments");
  return positional[position];
}

std::vector<Ref> GraphReader::read(Json graph, std::span<const Ref> inputs) {
  if (++depth_ > kMostGraphDepth) refuse("its graphs nest deeper than ", kMostGraphDepth, " levels");
  Scope scope(graph);
  const std::vector<Json> parameters = graph["inputs"].items();
  if (parameters.size() != inputs.size())
    refuse_as_corrupt("a graph with ", parameters.size(), " inputs is given ", inputs.size());
  for (size_t which = 0; which < inputs.size(); ++which) scope.bind(parameters[which], inputs[which]);
  for (const Json node : graph["nodes"].items()) read_node(Node(node), scope);
  --depth_;
  return read_flat(graph["outputs"].items(), scope);
}

void GraphReader::read_node(const Node& node, Scope& scope) {
  if (std::string_view name = node.target; absl::ConsumePrefix(&name, "torch.ops.higher_order.")) {
    bind_results(node.outputs, read_higher_order(name, node, scope), scope);
  } else if (node.target.starts_with("torch.ops.")) {
    read_operator(node, scope);
  } else {
    const bool is_pythons = node.target.starts_with("_operator.") || node.target.starts_with("math.") ||
                            node.target.starts_with("torch.") || node.target.starts_with("builtins.");
    const std::optional<Arithmetic> operation = is_pythons ? find_arithmetic(node.target) : std::nullopt;
    if (!operation) {
      refuse("it calls the Python function ", in_quotes(node.target),
             ", and wick runs no Python. Call run_decompositions() before saving it");
    }
    bind_results(node.outputs, std::array{add_arithmetic(code_, *operation, read_flat(node.positional, scope))}, scope);
  }
}

c10::OperatorHandle GraphReader::find_operator(std::string_view target) {
  const std::vector<std::string_view> parts = absl::StrSplit(absl::StripPrefix(target, "torch.ops."), '.');
  if (parts.size() != 3) refuse_as_corrupt(in_quotes(target), " names no operator");
  const bool is_aten = parts[0] == "aten";
  const c10::OperatorName name(absl::StrCat(parts[0], "::", is_aten ? checked_form(parts[1]) : parts[1]),
                               std::string(parts[2] == "default" ? "" : parts[2]));
  if (is_forbidden(name.name)) refuse("it calls ", name.name, ", which wick does not run for a file");
  if (const std::optional<c10::OperatorHandle> op = c10::Dispatcher::singleton().findSchema(name)) return *op;
  refuse("it needs the operator ", in_quotes(c10::toString(name)),
         is_aten
             ? ", which this LibTorch lacks. Export it with the PyTorch of this LibTorch's version"
             : ", which is not registered. Link or dlopen the library that has its TORCH_LIBRARY before wick::load. "
               "One that is written in Python needs a C++ form");
}

Instruction GraphReader::make_call(const c10::OperatorHandle& op, OperandSource source) {
  const c10::FunctionSchema& schema = op.schema();
  Instruction instruction{.op = op, .modes = modes_};
  for (const c10::Argument& declared : schema.arguments()) {
    const size_t position = instruction.operands.size();
    std::optional<Ref> operand = source(declared, position);
    if (!operand && !declared.default_value())
      refuse_as_corrupt("a call of ", schema.name(), " lacks its argument ", declared.name());
    if (!operand || is_constant(*operand)) {
      c10::IValue constant = operand ? code_.constants[~*operand] : declared.default_value().value();
      fit_to_schema(schema, position, constant);
      operand = code_.add_constant(std::move(constant));
    }
    instruction.operands.push_back(*operand);
  }
  instruction.runs_alone = must_see_storage(instruction, code_);
  find_written(instruction, code_);
  return instruction;
}

std::vector<Ref> GraphReader::add(Instruction instruction) {
  const std::vector<Ref> results = add_values(code_, instruction.op.value().schema().returns().size());
  instruction.results.assign(results.begin(), results.end());
  code_.add(std::move(instruction));
  return results;
}

std::vector<Ref> GraphReader::call(const std::string& name, std::span<const Ref> operands) {
  return add(make_call(aten_handle(name), [&](const c10::Argument& /*declared*/, size_t position) {
    return position < operands.size() ? std::optional(operands[position]) : std::nullopt;
  }));
}

void GraphReader::read_operator(const Node& node, Scope& scope) {
  std::string_view name = node.target;
  if (absl::ConsumePrefix(&name, "torch.ops.aten.")) {
    name = name.substr(0, name.find('.'));
    // The first is true of any call whose inputs are as declared, and the others only inform a compiler.
    if (is_among(name, {"_assert_tensor_metadata", "sym_constrain_range", "sym_constrain_range_for_size"})) return;
    if (name == "_assert_scalar")
      return add_assertion(code_, read_argument(node[0], scope), std::string(node[1]["as_string"].text()));
    if (name == "detach_") name = "detach";
    if (name == "detach" || name == "_reshape_alias") {
      const std::vector<Ref> operands{read_argument(node[0], scope)};
      if (name == "detach") return bind_results(node.outputs, call("detach", operands), scope);
      const Ref sizes = read_operand(node[1], aten_handle("view").schema().arguments()[1], scope);
      return bind_results(node.outputs, call("view", std::array{operands[0], sizes}), scope);
    }
  }
  const c10::OperatorHandle op = find_operator(node.target);
  for (const auto& [argument, value] : node.named) {
    if (!op.schema().argumentIndexWithName(argument))
      refuse("it gives ", op.schema().name(), " the argument ", in_quotes(argument), ", which that does not have here");
  }
  Instruction instruction = make_call(op, [&](const c10::Argument& declared, size_t /*position*/) {
    const std::optional<Json> argument = node.find(declared.name());
    return argument ? std::optional(read_operand(*argument, declared, scope)) : std::nullopt;
  });
  instruction.source = source_line_in(node.traceback);
  if (node.outputs.size() == op.schema().returns().size()) declare(instruction, node.outputs, scope);
  bind_results(node.outputs, add(std::move(instruction)), scope);
}

void GraphReader::declare(Instruction& instruction, std::span<const Json> outputs, const Scope& scope) {
  const auto first_new = static_cast<int32_t>(symbols_.names().size());
  std::vector<std::vector<DeclaredTensor>> declared(outputs.size());
  bool are_tensors = true;
  const auto discover = [&](size_t result, int64_t axis, const Expression& size) {
    if (size.as_variable() >= first_new) instruction.discoveries.push_back({result, axis, size.as_variable().value()});
  };
  const auto add_tensor = [&](size_t result, Json tensor) {
    const std::optional<Json> meta = scope.meta_of(tensor["name"].text());
    are_tensors &= meta && read_layout((*meta)["layout"]) == c10::kStrided;
    if (are_tensors) declared[result].push_back(symbols_.read_tensor(meta.value()));
  };
  try {
    for (size_t result = 0; result < outputs.size() && are_tensors; ++result) {
      const auto [kind, content] = outputs[result].choice();
      const bool is_list = instruction.op.value().schema().returns()[result].type()->kind() == c10::TypeKind::ListType;
      if (kind == "as_tensors" && is_list) {
        for (const Json item : content.items()) add_tensor(result, item);
      } else if (kind == "as_tensor" && !is_list) {
        add_tensor(result, content);
        for (int64_t axis = 0; are_tensors && axis < std::ssize(declared[result][0].sizes); ++axis)
          discover(result, axis, *declared[result][0].sizes[axis]);
      } else if (kind != "as_none") {
        are_tensors = false;
        const std::optional<Json> meta = kind == "as_sym_int" ? scope.meta_of(content["as_name"].text()) : std::nullopt;
        if (meta) discover(result, -1, *symbols_.read_size(*meta));
      }
    }
  } catch (const Error&) {  // The operator can do without.
    return;
  }
  if (are_tensors) instruction.declared = std::move(declared);
}

void GraphReader::bind_results(std::span<const Json> outputs, std::span<const Ref> results, Scope& scope) {
  const auto is_none = [](Json output) { return output.choice().key == "as_none"; };
  if (results.empty() && std::ranges::all_of(outputs, is_none)) return;
  if (outputs.size() != results.size())
    refuse_as_corrupt("a node has ", outputs.size(), " results instead of ", results.size());
  for (size_t which = 0; which < outputs.size(); ++which) {
    const auto [kind, content] = outputs[which].choice();
    if (kind != "as_tensors") {
      scope.bind(outputs[which], results[which]);
      continue;
    }
    const std::vector<Json> tensors = content.items();
    const std::vector<Ref> items = add_unpacking(code_, results[which], tensors.size());
    for (size_t item = 0; item < items.size(); ++item) scope.bind(tensors[item]["name"].text(), items[item]);
  }
}

}  // namespace wick::detail
