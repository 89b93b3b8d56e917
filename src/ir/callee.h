#pragma once

#include <span>

#include "ir/layout.h"

namespace wick {

/// What one run of a graph remembers of its calls, so that a second attempt does not repeat their effects.
struct CallLog;

/// An operator that wick does not compile, as a stage of a plan calls it.
class Callee {
 public:
  struct Tensor {
    char* data;  // The first element, whatever the layout's offset.
    Layout layout;
  };
  struct Arguments {
    std::span<const Tensor> operands;
    std::span<const int64_t> numbers;
    std::span<const Tensor> results;
    int32_t node;  // The call's position in its graph.
    CallLog* log;
  };

  /// Fills the results, and writes nothing else.
  virtual void call(const Arguments& arguments) const = 0;

 protected:
  ~Callee() = default;
};

}  // namespace wick
