// Lays a graph out as a history of commits is drawn: a row for each node, from top to bottom in the order that the
// kernels run, and a lane for each value, from the row that makes it to the last that reads it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "journal/listing.h"

namespace wick::detail {

struct Drawing {
  static constexpr int64_t kNone = -1;
  static constexpr int64_t kFolded = -2;  // The node of the one row that stands for repeated kernels.

  struct Row {
    int64_t node = kNone;           // None for the heading of a box.
    bool is_computed = false;       // By the box's kernel. An input or a view is shown where it is first read.
    std::vector<size_t> sources{};  // The rows that it reads.
    size_t lane = 0;
  };
  struct Box {
    int64_t kernel;  // None for the nodes that no kernel computes or reads.
    size_t begin;    // Its heading.
    size_t end;
    // If it stands for the kernels from that one on: they repeat the `period` before them so many times.
    size_t period = 0;
    size_t repeats = 0;
  };

  std::vector<Row> rows;
  std::vector<Box> boxes;
  size_t lanes = 0;
};

/// A node that several kernels compute has a row in each. Of a run of blocks whose kernels have the same names, such
/// as a model's layers, only the first is drawn.
Drawing draw(const GraphListing& graph, std::span<const std::string_view> kernel_names);

}  // namespace wick::detail
