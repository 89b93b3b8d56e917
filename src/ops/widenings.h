// Remembers which tensors are wider copies of others, so that a product can read the narrow one.
#pragma once

#include "graph/operator.h"
#include "ir/program.h"

namespace wick::ops {

/// Both views have the sizes of the wide tensor.
struct NarrowSource {
  ir::View stored;
  std::optional<ir::View> scale{};  // What it was then multiplied by.
};

class Widenings {
 public:
  /// Takes note of a cast that loses nothing, and of a matrix of int8 that is scaled.
  void note(const Operator& op, const Operands& args, const Lowering& l);
  /// Call it when a buffer is written.
  void forget();

  [[nodiscard]] std::optional<NarrowSource> source_of(const ir::View& wide) const;
  /// The same values in f32. Products of one tensor share the copy.
  ir::View widened(Lowering& l, const ir::View& view);

 private:
  struct Copy {
    Layout wide;
    NarrowSource source;
  };

  void note_scaling(const ir::View& factor, const ir::View& scale, const ir::View& result);

  HashMap<ir::BufferId, Copy> copies_;
  std::optional<std::pair<ir::View, ir::View>> last_widened_;
};

}  // namespace wick::ops
