// Lays a graph out as a history of commits is drawn: a row for each node, from top to bottom in the order that the
// kernels run, and a lane for each value, from the row that makes it to the last that reads it.
#pragma once

#include <vector>

#include "journal/listing.h"

namespace wick::detail {

struct Drawing {
  static constexpr int64_t kNone = -1;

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
  };

  std::vector<Row> rows;
  std::vector<Box> boxes;
  size_t lanes = 0;
};

/// A node that several kernels compute has a row in each.
Drawing draw(const GraphListing& graph);

}  // namespace wick::detail
