#pragma once

#include <wick/load.h>

#include "pt2/scope.h"
#include "pt2/symbols.h"

namespace wick::detail {

/// A size that is `factor` times one variable, plus `offset`. The factor is positive.
struct Line {
  static std::optional<Line> of(const Expression& size);

  int32_t variable;
  int64_t factor;
  int64_t offset;
};

/// Describes the arguments and results of a graph for the user.
class Declarer {
 public:
  Declarer(Json program, Symbols& symbols);

  /// For a tensor, a number or a literal.
  Declaration declare(Json argument, const Scope& scope, std::string name);

 private:
  Dimension dimension_of(Json size);

  Symbols& symbols_;
  absl::flat_hash_map<std::string_view, Json> ranges_;
};

}  // namespace wick::detail
