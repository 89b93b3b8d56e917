#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/bytecode.h"
#include "pt2/json.h"

namespace wick::detail {

/// The variables of a file, and its formulas in them.
class Symbols {
 public:
  /// Adds it if it is new.
  int32_t variable(std::string_view name);
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// From a SymInt. Throws Error if wick does not understand it.
  std::shared_ptr<const Expression> read_size(Json size);
  /// From a TensorMeta.
  DeclaredTensor read_tensor(Json meta);

 private:
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, int32_t> variables_;
  absl::flat_hash_map<std::string_view, std::shared_ptr<const Expression>> formulas_;
  absl::flat_hash_map<int64_t, std::shared_ptr<const Expression>> integers_;
};

}  // namespace wick::detail
