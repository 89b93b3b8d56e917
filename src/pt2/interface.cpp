// Reads an Interface from its file.
#include "pt2/interface.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "model/builtins.h"
#include "pt2/errors.h"
#include "pt2/formula_parser.h"
#include "pt2/graph_reader.h"

namespace wick::detail {
namespace {

/// Takes the last part off a path.
std::string_view pop_part(std::string_view& path) {
  const size_t dot = path.rfind('.');
  const std::string_view part = path.substr(dot + 1);
  path = path.substr(0, dot == std::string_view::npos ? 0 : dot);
  return part;
}

}  // namespace

Json call_signature_of(Json program) {
  const std::vector<Json> calls = program["graph_module"]["module_call_graph"].items();
  if (calls.empty()) refuse_as_corrupt("it does not say how the model is called");
  return calls[0]["signature"];
}

Interface::Interface(const Source& source, Symbols& symbols, Declarer& declarer) {
  std::vector<std::string> paths;
  read_parameters(source.program, paths);
  if (paths.size() != source.arguments.size())
    refuse_as_corrupt("its graph takes ", source.arguments.size(), " arguments, and its call ", paths.size());
  for (size_t number = 0; number < paths.size(); ++number) {
    const Json argument = source.arguments[number];
    const Declaration& declared = declarations_.emplace_back(declarer.declare(argument, source.scope, paths[number]));
    leaf_numbers_.emplace(declared.name, number);
    Leaf& leaf = leaves_.emplace_back(Leaf{source.values[number]});
    if (declared.kind == Declaration::Kind::Constant) {
      std::optional<c10::IValue> literal = GraphReader::literal_in(argument);
      if (!literal)
        refuse("the input ", in_quotes(declared.name), " is no tensor, number or string. Export it as those");
      leaf.constant = *std::move(literal);
    } else if (declared.kind == Declaration::Kind::Tensor || declared.dtype == c10::kLong) {
      const Json meta = source.scope.meta_of(name_in(argument).value()).value();
      DeclaredTensor tensor = declared.kind == Declaration::Kind::Tensor
                                  ? symbols.read_tensor(meta)
                                  : DeclaredTensor{c10::kLong, {symbols.read_size(meta)}};
      for (const auto& size : tensor.sizes) leaf.extents.push_back({size, Line::of(*size)});
      leaf.strides = std::move(tensor.strides);
    }
  }
  read_conditions(source.program, symbols);
  variable_names_ = symbols.names();
}

void Interface::suit(const Bytecode& code, const std::vector<bool>& is_written) {
  for (const Instruction& instruction : code.instructions) {
    const std::string_view name = instruction.name();
    reads_offsets_ |= name.starts_with("aten::as_strided");
    copies_strays_ |= reads_offsets_ || name == "aten::view" || name == "aten::_unsafe_view" || name == "aten::view_as";
  }
  copies_strays_ &= std::ranges::none_of(leaves_, [&](const Leaf& leaf) { return is_written[leaf.value]; });
}

void Interface::read_parameters(Json program, std::vector<std::string>& paths) {
  const Json signature = call_signature_of(program);
  Tree both = Tree::read(signature["in_spec"].text(), program["graph_module"].find("treespec_namedtuple_fields"));
  if (both.children.size() != 2 || both.children[1].keys.size() != both.children[1].children.size())
    refuse_as_corrupt("its call does not have positional and keyword arguments");
  const std::optional<Json> listed = signature.find("forward_arg_names");
  const std::vector<Json> names = listed ? listed->items() : std::vector<Json>();
  for (Tree& parameter : both.children[0].children) {
    const size_t position = parameters_.size();
    parameters_.emplace_back(std::move(parameter))
        .name(position < names.size() ? std::string(names[position].text()) : absl::StrCat("arg", position), paths);
  }
  Tree& keywords = both.children[1];
  for (size_t which = 0; which < keywords.keys.size(); ++which) {
    if (!keywords.keys[which].isString()) refuse_as_corrupt("a keyword is no string");
    parameters_.emplace_back(std::move(keywords.children[which])).name(keywords.keys[which].toStringRef(), paths);
  }
}

void Interface::read_conditions(Json program, Symbols& symbols) {
  const std::optional<Json> conditions = program.find("guards_code");
  for (const Json condition : conditions ? conditions->items() : std::vector<Json>()) {
    conditions_.push_back(
        {parse_formula(condition.text(), [&](std::string_view path) { return resolve(path, symbols); }),
         std::string(condition.text())});
  }
}

// A condition names an input as forward() had it, so that may be inside its *args or **kwargs.
std::optional<size_t> Interface::find_leaf(std::string_view path) const {
  const size_t dot = std::min(path.find('.'), path.size());
  const std::string_view rest = absl::StripPrefix(path.substr(dot), ".");
  for (const std::string& name : {std::string(path), absl::StrCat(path.substr(0, dot), "_", rest), std::string(rest)}) {
    if (const auto found = leaf_numbers_.find(name); found != leaf_numbers_.end()) return found->second;
  }
  size_t number = 0;
  const bool is_flat = path.starts_with("flat_args.") && absl::SimpleAtoi(rest, &number) && number < leaves_.size();
  return is_flat ? std::optional(number) : std::nullopt;
}

std::variant<int32_t, Number> Interface::resolve(std::string_view path, Symbols& symbols) {
  Probe probe{.variable = 0, .leaf = 0, .kind = Probe::Kind::Integer, .axis = 0};
  std::optional<size_t> leaf = find_leaf(path);
  if (!leaf) {
    std::string_view owner = path;
    std::string_view property = pop_part(owner);
    if (absl::SimpleAtoi(property, &probe.axis)) property = pop_part(owner);
    if (property == "size" || property == "shape") probe.kind = Probe::Kind::Size;
    if (property == "stride") probe.kind = Probe::Kind::Stride;
    if (property == "storage_offset") probe.kind = Probe::Kind::Offset;
    if (probe.kind != Probe::Kind::Integer) leaf = find_leaf(owner);
  }
  if (leaf && declarations_[*leaf].kind == Declaration::Kind::Constant) return to_number(leaves_[*leaf].constant);
  const bool is_valid =
      leaf && (declarations_[*leaf].kind == Declaration::Kind::Tensor) == (probe.kind != Probe::Kind::Integer) &&
      (probe.kind == Probe::Kind::Offset || (probe.axis >= 0 && probe.axis < std::ssize(leaves_[*leaf].extents)));
  if (!is_valid) refuse("it has a condition on ", in_quotes(path), ", which is no size or integer among its inputs");
  probe.leaf = leaf.value();
  const size_t known = symbols.names().size();
  probe.variable = symbols.variable(absl::StrCat("L.", path));
  if (symbols.names().size() > known) probes_.push_back(probe);
  return probe.variable;
}

}  // namespace wick::detail
