// How a model's arguments or results are nested. The graph knows only their leaves, in order.
#pragma once

#include <ATen/core/ivalue.h>

#include <span>

#include "pt2/json.h"

namespace wick::detail {

struct Tree {
  enum class Kind : uint8_t { Leaf, Tuple, List, Dictionary };

  /// From the text of a TreeSpec. `named_tuples` has the fields of each, if the file has any.
  static Tree read(std::string_view text, const std::optional<Json>& named_tuples);

  /// Gives it and all within it their paths, and numbers the leaves.
  void name(const std::string& own_path, std::vector<std::string>& leaf_paths);
  /// Puts the leaves of an argument in their places. Throws Error if it is nested otherwise.
  void flatten(const c10::IValue& value, std::span<std::optional<c10::IValue>> leaves) const;
  [[nodiscard]] c10::IValue build(std::span<c10::IValue> leaves) const;

  Kind kind = Kind::Leaf;
  std::vector<Tree> children{};
  std::vector<c10::IValue> keys{};  // Of a dictionary or a named tuple.
  c10::TupleTypePtr named_type{};
  std::string path{};
  size_t leaf = 0;
};

}  // namespace wick::detail
