#include "pt2/tree.h"

#include <ATen/core/jit_type.h>

#include "pt2/errors.h"

namespace wick::detail {
namespace {

constexpr int kMostTreeDepth = 32;
constexpr size_t kMostPathBytes = 1024;

/// Empty unless it lists so many strings, or so many integers.
std::vector<c10::IValue> keys_in(Json list, size_t count) {
  const std::vector<Json> items = list.is_array() ? list.items() : std::vector<Json>();
  const bool are_texts = std::ranges::all_of(items, &Json::is_text);
  if (items.size() != count || !(are_texts || std::ranges::all_of(items, &Json::is_integer))) return {};
  return c10::fmap(items,
                   [&](Json item) { return are_texts ? c10::IValue(item.text()) : c10::IValue(item.integer()); });
}

/// Dictionaries, dataclasses and transformers' outputs list their keys. Other classes may write anything here.
std::vector<c10::IValue> keys_in_context(Json context, size_t count) {
  if (context.is_object()) {
    const std::optional<Json> keys = context.find("dict_context");
    return keys ? keys_in(*keys, count) : std::vector<c10::IValue>();
  }
  if (!context.is_text()) return keys_in(context, count);
  try {
    const JsonDocument document(context.text(), "context");
    const std::vector<Json> items = document.root().items();
    return keys_in(!items.empty() && items[0].is_array() ? items[0] : document.root(), count);
  } catch (const Error&) {
    return {};
  }
}

Tree read_node(Json node, const std::optional<Json>& named_tuples, int depth) {
  if (depth > kMostTreeDepth) refuse("its arguments or results nest deeper than ", kMostTreeDepth, " levels");
  Tree tree;
  if (!node.find("type")) return tree;
  for (const Json child : node["children_spec"].items())
    tree.children.push_back(read_node(child, named_tuples, depth + 1));
  const std::string_view type = node["type"].text();
  const std::optional<Json> context = node.find("context");
  const size_t count = tree.children.size();
  tree.kind = type.ends_with("list") || type == "collections.deque" ? Tree::Kind::List : Tree::Kind::Tuple;
  if (type == "collections.namedtuple") {
    const std::optional<Json> fields = named_tuples && context ? named_tuples->find(context->text()) : std::nullopt;
    if (fields) tree.keys = keys_in((*fields)["field_names"], count);
    if (tree.keys.empty()) return tree;
    const auto names = c10::fmap(tree.keys, [](const c10::IValue& key) { return key.toStringRef(); });
    tree.named_type =
        c10::TupleType::createNamed("NamedTuple", names, std::vector<c10::TypePtr>(count, c10::TensorType::get()));
  } else if (context && type != "builtins.tuple" && tree.kind != Tree::Kind::List) {
    tree.keys = keys_in_context(*context, count);
    if (tree.keys.size() == count) tree.kind = Tree::Kind::Dictionary;
  }
  return tree;
}

std::string text_of_key(const c10::IValue& key) { return key.isInt() ? absl::StrCat(key.toInt()) : key.toStringRef(); }

}  // namespace

Tree Tree::read(std::string_view text, const std::optional<Json>& named_tuples) {
  const JsonDocument document(text, "the nesting of arguments and results");
  const std::vector<Json> parts = document.root().items();
  if (parts.size() != 2 || parts[0].integer() != 1)
    refuse("it describes the nesting of its arguments in an unknown way");
  return read_node(parts[1], named_tuples, 0);
}

void Tree::name(const std::string& own_path, std::vector<std::string>& leaf_paths) {
  if (own_path.size() > kMostPathBytes) refuse("an argument or a result has a name of over ", kMostPathBytes, " bytes");
  path = own_path;
  leaf = leaf_paths.size();
  if (kind == Kind::Leaf) leaf_paths.push_back(path);
  for (size_t which = 0; which < children.size(); ++which) {
    const std::string key = keys.empty() ? absl::StrCat(which) : text_of_key(keys[which]);
    children[which].name(absl::StrCat(path, path.empty() ? "" : ".", key), leaf_paths);
  }
}

void Tree::flatten(const c10::IValue& value, std::span<std::optional<c10::IValue>> leaves) const {
  if (kind == Kind::Leaf) {
    if (leaves[leaf]) refuse("the input ", in_quotes(path), " is given twice");
    leaves[leaf] = value;
  } else if (value.isGenericDict() && keys.size() == children.size()) {
    for (const auto& entry : value.toGenericDict()) {
      const auto key = std::ranges::find(keys, entry.key());
      if (key == keys.end())
        refuse("the input ", in_quotes(path), " has the key ", entry.key(), ", which its export lacks");
      children[key - keys.begin()].flatten(entry.value(), leaves);
    }
  } else if (kind != Kind::Dictionary && (value.isTuple() || value.isList())) {
    const c10::ArrayRef<c10::IValue> items =
        value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef();
    if (items.size() != children.size())
      refuse("the input ", in_quotes(path), " has ", items.size(), " items, but was exported with ", children.size());
    for (size_t which = 0; which < items.size(); ++which) children[which].flatten(items[which], leaves);
  } else {
    refuse("the input ", in_quotes(path), " must be a ", kind == Kind::Dictionary ? "dictionary" : "tuple or a list",
           ", but is a ", value.tagKind());
  }
}

c10::IValue Tree::build(std::span<c10::IValue> leaves) const {
  if (kind == Kind::Leaf) return std::move(leaves[leaf]);
  std::vector<c10::IValue> items = c10::fmap(children, [&](const Tree& child) { return child.build(leaves); });
  const bool are_tensors = std::ranges::all_of(items, &c10::IValue::isTensor);
  if (kind == Kind::Tuple) {
    if (named_type == nullptr) return c10::ivalue::Tuple::create(std::move(items));
    const auto types = [&] {
      return c10::fmap(items, [](const c10::IValue& item) { return unshapedType(item.type()); });
    };
    const c10::TypePtr type = are_tensors ? named_type : named_type->createWithContained(types());
    return c10::ivalue::Tuple::createNamed(std::move(items), type);
  }
  const c10::TypePtr element = are_tensors ? c10::TypePtr(c10::TensorType::get()) : c10::AnyType::get();
  if (kind == Kind::List) {
    c10::impl::GenericList list(element);
    for (c10::IValue& item : items) list.push_back(std::move(item));
    return list;
  }
  const bool has_integer_keys = !keys.empty() && keys[0].isInt();
  const c10::impl::GenericDict dictionary(has_integer_keys ? c10::TypePtr(c10::IntType::get()) : c10::StringType::get(),
                                          element);
  for (size_t which = 0; which < items.size(); ++which) dictionary.insert(keys[which], std::move(items[which]));
  return dictionary;
}

}  // namespace wick::detail
