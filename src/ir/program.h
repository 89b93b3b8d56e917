// What a graph computes, before fusion: flat buffers, and stages that each fill one.
#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/dag.h"
#include "ir/layout.h"
#include "ir/window.h"
#include "symbolic/context.h"

namespace wick::ir {

struct Buffer {
  enum class Kind : uint8_t { Input, Output, Temporary, Constant };

  Kind kind = Kind::Temporary;
  int32_t source = 0;  // Which input, output or constant of the graph.
  Size bytes{};
  bool overlaps_written_input = false;
  bool is_frozen = false;     // An input that will not change.
  bool is_pinned = false;     // It exists for the sake of its layout, so fusion leaves it in memory.
  bool leads_layout = false;  // What is computed from it should be laid out as it is.
};

/// The operator call that some work came from.
struct Origin {
  std::string_view name;
  int32_t node = 0;  // Its position in the graph.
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
  Origin origin{};
};

/// Writes into a buffer that already has contents.
struct Update {
  NodeId store;
  Origin origin{};
};

/// Products of f32 matrices, over any number of leading batch axes. The target fills a whole buffer, and its columns
/// are adjacent.
struct Product {
  View target;
  View left;
  View right;
  /// For a convolution. The left operand is then [batch, image, y, x, channel] with its channels adjacent. The target
  /// has a row for each place of the window, and the right operand one for each channel and tap.
  std::optional<Window> window{};
  /// Each column of a convolution then takes its own channel alone, and the right operand has one row for each tap.
  bool is_depthwise = false;
  /// Of the two products of an attention: no row looks at a later position.
  bool is_causal = false;
  /// Unless so many leading rows are finite, the graph stops as after a Check.
  int64_t finite_rows = 0;
  bool is_packed = false;  // The right operand lies in panels: as a constant, or put there by an earlier step.
  Origin origin{};
};

/// Stops the graph if the i32 in a buffer is not zero: an operator has met data that is left to LibTorch.
struct Check {
  BufferId flag;
};

using Stage = std::variant<Define, Update, Product, Check>;

/// The buffers that a stage loads or takes whole. One may come more than once.
std::vector<BufferId> reads_of(const Dag& dag, const Stage& stage);

struct Program {
  explicit Program(Context& sizes) : context(sizes) {}

  Context& context;
  Dag dag;
  std::vector<Buffer> buffers;
  std::vector<Stage> stages;

  BufferId add_buffer(const Buffer& buffer) {
    buffers.push_back(buffer);
    return static_cast<BufferId>(buffers.size()) - 1;
  }
  /// By buffer, whether an Update may change it.
  [[nodiscard]] std::vector<bool> updated_buffers() const;
};

}  // namespace wick::ir
