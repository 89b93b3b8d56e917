#include "script/translation.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/passes/inliner.h>

#include "model/builtins.h"

namespace wick::detail {
namespace {

namespace jit = torch::jit;

// These take tensors and give something else, but only what a signature says or what a rehearsal refuses to know.
constexpr std::string_view kLayoutQueries =
    "size dim len numel stride sym_size sym_numel sym_stride is_contiguous is_floating_point is_nested shape dtype "
    "device item Int Float Bool IntImplicit FloatImplicit ScalarImplicit __getitem__ TupleIndex TupleUnpack "
    "unchecked_cast slice add list to format";

bool has_tensors(const c10::TypePtr& type) {
  return type->kind() == c10::TypeKind::TensorType || type->kind() == c10::TypeKind::AnyType ||
         type->kind() == c10::TypeKind::ClassType || std::ranges::any_of(type->containedTypes(), has_tensors);
}

bool has_tensors_in(c10::ArrayRef<const jit::Value*> values) {
  return std::ranges::any_of(values, [](const jit::Value* value) { return has_tensors(value->type()); });
}

bool is_layout_query(const jit::Node& node) {
  const std::vector<std::string_view> names = absl::StrSplit(kLayoutQueries, ' ');
  return std::ranges::count(names, node.kind().toUnqualString()) > 0;
}

/// Whether a tensor is an argument or an attribute, or a view of one.
bool comes_from_outside(const jit::Value* value) {
  for (;; value = value->node()->input(0)) {
    const c10::FunctionSchema* schema = value->node()->maybeSchema();
    if (schema == nullptr) return true;
    if (value->node()->inputs().empty() || schema->returns().empty() || schema->returns()[0].alias_info() == nullptr)
      return false;
  }
}

/// A rehearsal knows nothing of autograd.
bool changes_autograd_flags(const jit::Node& node, const c10::FunctionSchema& schema) {
  const std::optional<int> flag = schema.argumentIndexWithName("requires_grad");
  if (flag) return jit::toIValue(node.input(*flag)) != c10::IValue(false) || schema.is_mutable();
  const std::string_view name = node.kind().toUnqualString();
  return (name.starts_with("detach") || name == "data") && comes_from_outside(node.input(0));
}

bool is_pure(const jit::Node& node, const jit::Operator& op) {
  const c10::Symbol kind = node.kind();
  if (!(kind.is_aten() || kind.is_prim()) || node.hasSideEffects() || node.inputs().empty()) return false;
  if (changes_autograd_flags(node, op.schema())) return false;
  // A stand-in has its own storage, and is never the same tensor as another.
  if (std::string_view(kind.toUnqualString()).starts_with("as_strided")) return false;
  if (kind == c10::aten::__is__ || kind == c10::aten::__isnot__)
    return node.input(0)->mustBeNone() || node.input(1)->mustBeNone();
  if (op.isC10Op()) {
    const auto has = [](const jit::Value* value) { return has_tensors(value->type()); };
    return (!node.outputs().empty() && std::ranges::all_of(node.outputs(), has)) || is_layout_query(node);
  }
  return !op.schema().is_mutable() && (!has_tensors_in(node.inputs()) || is_layout_query(node));
}

class ScriptTranslator {
 public:
  explicit ScriptTranslator(ScriptProgram& program) : program_(program), code_(program.code) {}

  void translate(const jit::Graph& graph) {
    modules_[graph.inputs()[0]] = -1;
    for (const jit::Value* input : graph.inputs().slice(1)) program_.arguments.push_back(ref_of(input));
    const std::vector<Ref> outputs = translate(*graph.block());
    code_.add({.operands = {outputs.begin(), outputs.end()}});
    code_.finish();
  }

 private:
  /// A value that nothing here has set comes from an instruction that never runs.
  Ref ref_of(const jit::Value* value) {
    const auto [known, is_new] = refs_.try_emplace(value);
    return is_new ? known->second = code_.add_value() : known->second;
  }
  std::vector<Ref> refs_of(c10::ArrayRef<const jit::Value*> values) {
    return c10::fmap(values, [&](const jit::Value* value) { return ref_of(value); });
  }
  void bind(c10::ArrayRef<const jit::Value*> values, std::span<const Ref> refs) {
    for (size_t which = 0; which < values.size(); ++which) refs_[values[which]] = refs[which];
  }

  std::vector<Ref> translate(const jit::Block& block) {
    for (const jit::Node* node : block.nodes()) {
      if (!translate(*node)) refuse(node->outputs());
    }
    if (has_module(block.outputs())) refuse({});
    return refs_of(block.outputs());
  }

  [[nodiscard]] bool has_module(c10::ArrayRef<const jit::Value*> values) const {
    return std::ranges::any_of(values, [&](const jit::Value* value) { return modules_.contains(value); });
  }

  void refuse(c10::ArrayRef<const jit::Value*> outputs) {
    const std::vector<Ref> results = refs_of(outputs);
    code_.add({.results = {results.begin(), results.end()}, .runs_alone = true});
  }

  bool translate(const jit::Node& node) {
    if (node.kind() == c10::prim::GetAttr) return add_attribute(node);
    if (has_module(node.inputs())) return false;
    const std::vector<Ref> operands = refs_of(node.inputs());
    const auto give = [&](Ref result) { return refs_[node.output()] = result, true; };
    switch (node.kind()) {
      case c10::prim::Constant: return add_constant(node);
      case c10::prim::Uninitialized: return give(code_.add_constant({}));
      case c10::prim::ListConstruct: return give(add_list(code_, node.output()->type()->containedType(0), operands));
      case c10::prim::TupleConstruct: return give(add_tuple(node.output()->type()->expect<c10::TupleType>(), operands));
      case c10::prim::DictConstruct:
        return give(add_dictionary(node.output()->type()->expect<c10::DictType>(), operands));
      case c10::prim::ListUnpack:
      case c10::prim::TupleUnpack:
        bind(node.outputs(), add_unpacking(code_, operands[0], node.outputs().size()));
        return true;
      case c10::prim::If:
        bind(node.outputs(), add_choice(
                                 code_, operands[0], [&] { return translate(*node.blocks()[0]); },
                                 [&] { return translate(*node.blocks()[1]); }));
        return true;
      case c10::prim::Loop: add_counted_loop(node, operands); return true;
      case c10::aten::append:  // To a list that the caller cannot see.
        if (node.input(0)->node()->kind() != c10::prim::ListConstruct) return false;
        add_append(code_, operands[0], operands[1]);
        return give(operands[0]);
      default: return add_operator(node, operands);
    }
  }

  bool add_attribute(const jit::Node& node) {
    const auto owner = modules_.find(node.input());
    if (owner == modules_.end()) return false;
    const size_t slot = node.input()->type()->expectRef<c10::ClassType>().getAttributeSlot(node.s(c10::attr::name));
    const auto [known, is_new] = attributes_.try_emplace({owner->second, slot}, program_.attributes.size());
    const bool is_module = node.output()->type()->is_module() && node.output()->type()->cast<c10::ClassType>();
    if (is_new) {
      program_.attributes.push_back({owner->second, slot, is_module ? std::nullopt : std::optional(code_.add_value())});
    }
    if (const std::optional<Ref> value = program_.attributes[known->second].value) {
      refs_[node.output()] = *value;
    } else {
      modules_[node.output()] = known->second;
    }
    return true;
  }

  bool add_constant(const jit::Node& node) {
    if (node.output()->type()->kind() == c10::TypeKind::FunctionType) return true;  // Inlining has left it behind.
    const std::optional<c10::IValue> value = jit::toIValue(node.output());
    if (!value || (!value->isTensor() && !value->isNone() && has_tensors(node.output()->type()))) return false;
    if (value->isTensor() && value->toTensor().defined() && value->toTensor().dim() > 0) {
      program_.tensors.emplace_back(ref_of(node.output()), value->toTensor());
    } else {
      refs_[node.output()] = code_.add_constant(*value);
    }
    return true;
  }

  Ref add_tuple(const c10::TupleTypePtr& type, std::span<const Ref> items) {
    return add_function(code_, items, [type](Stack& stack) {
      Stack all = std::exchange(stack, {});
      stack.emplace_back(type->name() ? c10::ivalue::Tuple::createNamed(std::move(all), type)
                                      : c10::ivalue::Tuple::create(std::move(all)));
    });
  }

  Ref add_dictionary(const c10::DictTypePtr& type, std::span<const Ref> keys_and_values) {
    return add_function(code_, keys_and_values, [type](Stack& stack) {
      TORCH_CHECK(type->getKeyType()->kind() != c10::TypeKind::TensorType, "its keys are tensors");
      const c10::impl::GenericDict dictionary(type->getKeyType(), type->getValueType());
      for (size_t key = 0; key < stack.size(); key += 2) dictionary.insert_or_assign(stack[key], stack[key + 1]);
      stack.assign(1, dictionary);
    });
  }

  /// Its operands are the most rounds, whether to begin, and what it carries.
  void add_counted_loop(const jit::Node& node, std::vector<Ref> operands) {
    const jit::Block& body = *node.blocks()[0];
    const Ref rounds = std::exchange(operands[0], code_.add_constant(0));
    const auto test = [&](std::span<const Ref> carried) {
      const Ref has_more = add_arithmetic(code_, Arithmetic::Less, std::array{carried[0], rounds});
      return add_arithmetic(code_, Arithmetic::And, std::array{has_more, carried[1]});
    };
    const auto round = [&](std::span<const Ref> carried) {
      refs_[body.inputs()[0]] = carried[0];
      bind(body.inputs().slice(1), carried.subspan(2));
      std::vector<Ref> next = translate(body);
      next.insert(next.begin(), add_arithmetic(code_, Arithmetic::Add, std::array{carried[0], code_.add_constant(1)}));
      return next;
    };
    const std::vector<Ref> last = add_loop(code_, operands, test, round);
    bind(node.outputs(), std::span(last).subspan(2));
  }

  bool add_operator(const jit::Node& node, std::span<const Ref> operands) {
    const jit::Operator* op = node.maybeOperator();
    if (op == nullptr || !node.blocks().empty() || !is_pure(node, *op)) return false;
    const std::vector<Ref> results = refs_of(node.outputs());
    Instruction instruction{.operands = {operands.begin(), operands.end()},
                            .results = {results.begin(), results.end()}};
    if (op->isC10Op()) {
      instruction.op = c10::Dispatcher::singleton().findSchema(op->schema().operator_name());
      if (!instruction.op || operands.size() != op->schema().arguments().size()) return false;
    } else {
      // An operator with any number of arguments finds that number on top of them.
      const bool needs_count = op->hasOperation() && op->schema().is_vararg();
      if (needs_count) instruction.operands.push_back(code_.add_constant(std::ssize(operands)));
      instruction.function = node.getOperation();
    }
    code_.add(std::move(instruction));
    return true;
  }

  ScriptProgram& program_;
  Bytecode& code_;
  absl::flat_hash_map<const jit::Value*, Ref> refs_;
  absl::flat_hash_map<const jit::Value*, int32_t> modules_;  // Which attribute each is.
  absl::flat_hash_map<std::pair<int32_t, size_t>, int32_t> attributes_;
};

}  // namespace

ScriptProgram::ScriptProgram(const jit::Module& module) {
  const std::shared_ptr<jit::Graph> graph = module.get_method("forward").graph()->copy();
  jit::Inline(*graph);
  ScriptTranslator(*this).translate(*graph);
}

}  // namespace wick::detail
