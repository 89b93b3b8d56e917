// The arguments of a file's nodes.
#include "model/builtins.h"
#include "pt2/enumerations.h"
#include "pt2/errors.h"
#include "pt2/graph_reader.h"

namespace wick::detail {
namespace {

/// `kind` is that of one item.
std::optional<c10::IValue> literal_of_kind(std::string_view kind, Json content) {
  if (kind == "as_int") return content.integer();
  if (kind == "as_none") return c10::IValue();
  if (kind == "as_bool") return content.flag();
  if (kind == "as_float") return content.real();
  if (kind == "as_string") return content.text();
  if (kind == "as_scalar_type") return read_dtype(content);
  if (kind == "as_memory_format") return read_memory_format(content);
  if (kind == "as_layout") return read_layout(content);
  if (kind == "as_device") return c10::Device(c10::kCPU);  // Wherever it was exported.
  if (kind == "as_complex") return c10::complex<double>(content["real"].real(), content["imag"].real());
  return std::nullopt;
}

const c10::TypePtr& without_optional(const c10::TypePtr& type) {
  return type->kind() == c10::TypeKind::OptionalType ? type->containedTypes()[0] : type;
}

/// LibTorch takes any integer for these, and uses it as an index.
bool is_valid_enumerator(const c10::Argument& declared, std::string_view kind) {
  switch (without_optional(declared.real_type())->kind()) {
    case c10::TypeKind::ScalarTypeType: return kind == "as_scalar_type" || kind == "as_none";
    case c10::TypeKind::LayoutType: return kind == "as_layout" || kind == "as_none";
    case c10::TypeKind::MemoryFormatType: return kind == "as_memory_format" || kind == "as_none";
    default: return true;
  }
}

}  // namespace

std::optional<c10::IValue> GraphReader::literal_in(Json argument) {
  Json::Member member = argument.choice();
  if (member.key == "as_optional_tensor" || (member.key.starts_with("as_sym_") && member.value.is_object()))
    member = member.value.choice();
  return literal_of_kind(member.key, member.value);
}

Ref GraphReader::read_argument(Json argument, const Scope& scope) {
  if (const std::optional<std::string_view> name = name_in(argument)) return scope[*name];
  if (std::optional<c10::IValue> literal = literal_in(argument)) return code_.add_constant(*std::move(literal));
  const std::string_view kind = argument.choice().key;
  if (kind == "as_custom_obj")
    refuse(
        "it has an object of a custom class, which is pickled, and wick unpickles nothing. Export it with tensors "
        "alone");
  refuse("it has an argument of the kind ", in_quotes(kind), ", which wick does not know in that place");
}

std::optional<std::vector<Ref>> GraphReader::read_items(Json argument, const Scope& scope) {
  const auto [kind, content] = argument.choice();
  if (!content.is_array()) return std::nullopt;
  const auto literal = [&](std::string_view item_kind, Json item) {
    std::optional<c10::IValue> value = literal_of_kind(item_kind, item);
    if (!value) refuse("it has a list of the unknown kind ", in_quotes(item_kind));
    return code_.add_constant(*std::move(value));
  };
  const auto tensor = [&](Json item) { return scope[item["name"].text()]; };
  const std::string_view list_kind = kind;
  return c10::fmap(content.items(), [&](Json item) {
    if (list_kind == "as_tensors") return tensor(item);
    if (list_kind == "as_nested_tensors") return make_list(c10::TensorType::get(), c10::fmap(item.items(), tensor));
    if (list_kind == "as_int_lists" || list_kind == "as_float_lists") {
      const bool has_integers = list_kind == "as_int_lists";
      const auto number = [&](Json inner) { return literal(has_integers ? "as_int" : "as_float", inner); };
      return make_list(has_integers ? c10::TypePtr(c10::IntType::get()) : c10::FloatType::get(),
                       c10::fmap(item.items(), number));
    }
    return item.is_object() ? read_argument(item, scope) : literal(list_kind.substr(0, list_kind.size() - 1), item);
  });
}

const c10::TypePtr& GraphReader::element_type_of(const c10::Argument& list) {
  const c10::TypePtr& type = without_optional(list.type());
  if (type->kind() != c10::TypeKind::ListType) refuse_as_corrupt("an operator's ", list.name(), " is a list");
  return type->containedTypes()[0];
}

Ref GraphReader::make_list(const c10::TypePtr& element, std::span<const Ref> items) {
  if (!std::ranges::all_of(items, is_constant)) return add_list(code_, element, items);
  c10::impl::GenericList list(element);
  for (const Ref item : items) list.push_back(code_.constants[~item]);
  return code_.add_constant(list);
}

Ref GraphReader::read_operand(Json argument, const c10::Argument& declared, const Scope& scope) {
  const std::string_view kind = argument.choice().key;
  if (!is_valid_enumerator(declared, kind))
    refuse_as_corrupt("an operator's ", declared.name(), " is ", in_quotes(kind));
  if (without_optional(declared.type())->kind() != c10::TypeKind::ListType || kind == "as_none")
    return read_argument(argument, scope);
  std::optional<std::vector<Ref>> items = read_items(argument, scope);
  if (!items) items.emplace(declared.N().value_or(1), read_argument(argument, scope));  // As in kernel_size=3.
  return make_list(element_type_of(declared), *items);
}

}  // namespace wick::detail
