#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wick::detail {

/// What Options::profile keeps of a compiled graph, for the page.
struct GraphListing {
  struct Node {
    std::string text;
    std::vector<size_t> operands;  // The earlier nodes whose results it reads.
  };
  struct Kernel {
    std::vector<size_t> nodes;  // Those that it computes, in order. Views are in no kernel.
    std::string assembly;
    std::vector<size_t> products{};  // Of its nodes. A later kernel that has one of these too finishes it.
  };

  std::vector<Node> nodes;      // The inputs, and then the operator calls.
  std::vector<Kernel> kernels;  // One for each of GraphSummary::kernels.
};

}  // namespace wick::detail
