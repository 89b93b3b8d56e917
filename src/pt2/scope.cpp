#include "pt2/scope.h"

#include "pt2/errors.h"

namespace wick::detail {

std::optional<std::string_view> name_in(Json argument) {
  const auto [kind, content] = argument.choice();
  if (kind == "as_tensor") return content["name"].text();
  if (kind == "as_name") return content.text();
  const bool is_wrapper =
      kind == "as_sym_int" || kind == "as_sym_bool" || kind == "as_sym_float" || kind == "as_optional_tensor";
  if (!is_wrapper) return std::nullopt;
  const auto [inner_kind, inner] = content.choice();
  if (inner_kind == "as_tensor") return inner["name"].text();
  return inner_kind == "as_name" ? std::optional(inner.text()) : std::nullopt;
}

Scope::Scope(Json graph) {
  for (const char* table : {"tensor_values", "sym_int_values"}) {
    for (const auto& [name, meta] : graph[table].members()) metas_.emplace(name, meta);
  }
}

void Scope::bind(Json argument, Ref value) {
  if (const std::optional<std::string_view> name = name_in(argument)) bind(*name, value);
}

Ref Scope::operator[](std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) refuse_as_corrupt("the value ", in_quotes(name), " is used before anything makes it");
  return found->second;
}

std::optional<Json> Scope::meta_of(std::string_view name) const {
  const auto found = metas_.find(name);
  return found == metas_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace wick::detail
