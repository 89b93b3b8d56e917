// What a graph computes, before fusion: flat buffers, and stages that each fill one.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "ir/dag.h"
#include "ir/layout.h"
#include "symbolic/context.h"

namespace wick::ir {

struct Buffer {
  enum class Kind : uint8_t { Input, Output, Temporary };

  Kind kind = Kind::Temporary;
  int32_t source = 0;  // Which input or output of the graph.
  Size bytes{};
  bool overlaps_written_input = false;
};

/// A tensor: a strided part of a buffer.
struct View {
  BufferId buffer = 0;
  Layout layout{};
};

/// Fills a whole buffer, whose layout is dense. Axis k of the target is loop variable k of the store.
struct Define {
  View target;
  NodeId store;
};

/// Writes into a buffer that already has contents.
struct Update {
  NodeId store;
};

/// Matrix products over the leading axis of three-dimensional views.
struct Product {
  View target;
  View left;
  View right;
};

/// Stops the graph if the i32 in a buffer is not zero: an operator has met data on which eager may throw.
struct Check {
  BufferId flag;
};

struct Stage {
  std::variant<Define, Update, Product, Check> work;
  std::string_view origin;  // The operator that it came from.
};

struct Program {
  explicit Program(Context& sizes) : context(sizes) {}

  Context& context;
  Dag dag;
  std::vector<Buffer> buffers;
  std::vector<Stage> stages;
};

}  // namespace wick::ir
