#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/bytecode.h"
#include "pt2/json.h"

namespace wick::detail {

/// The names of one graph.
class Scope {
 public:
  explicit Scope(Json graph);

  /// An argument without a name takes nothing.
  void bind(Json argument, Ref value);
  void bind(std::string_view name, Ref value) { values_[name] = value; }
  [[nodiscard]] Ref operator[](std::string_view name) const;
  /// The TensorMeta of a tensor, or the SymInt of an integer.
  [[nodiscard]] std::optional<Json> meta_of(std::string_view name) const;

 private:
  absl::flat_hash_map<std::string_view, Ref> values_;
  absl::flat_hash_map<std::string_view, Json> metas_;
};

/// Of a tensor, a number or a token. Empty for a literal or a list.
std::optional<std::string_view> name_in(Json argument);

}  // namespace wick::detail
