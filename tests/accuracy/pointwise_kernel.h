// Compiles one formula into a kernel over dense arrays, with no LibTorch.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "ir/value.h"
#include "target/code.h"
#include "target/target.h"

namespace wick::accuracy {

using Formula = std::function<ir::Value(ir::Value x, ir::Value y)>;

class PointwiseKernel {
 public:
  PointwiseKernel(const Formula& formula, Dtype dtype, int64_t count, Isa isa);

  /// Each array has `count` elements.
  void operator()(const void* x, const void* y, void* result) const;

 private:
  std::unique_ptr<Code> code_;
  std::vector<ir::BufferId> buffers_;  // Of the kernel's pointer arguments.
};

}  // namespace wick::accuracy
