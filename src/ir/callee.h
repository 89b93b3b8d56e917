#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "ir/layout.h"

namespace wick {

/// What one run of a graph remembers of its calls, so that a second attempt does not repeat their effects.
struct CallLog;

/// What a stage of a plan calls in place of generated code: LibTorch's operator, or a loop of src/native.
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
    int64_t threads = 1;
    /// Runs `share` for each number below `count`, which is at most `threads`.
    void (*run_shares)(int64_t count, absl::FunctionRef<void(int64_t)> share) = nullptr;
  };

  /// Fills the results, and writes nothing else.
  virtual void call(const Arguments& arguments) const = 0;

 protected:
  ~Callee() = default;
};

}  // namespace wick
