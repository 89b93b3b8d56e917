// What a plan asks of LibTorch: its threads, and matrix products.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <cstdint>

namespace wick::detail {

/// How many of LibTorch's threads the caller may use.
int64_t available_threads();
/// Runs `share` for each number below `count` on LibTorch's threads.
void run_shares(int64_t count, absl::FunctionRef<void(int64_t)> share);

struct MatrixBatch {
  char* data;
  std::array<int64_t, 3> sizes;
  std::array<int64_t, 3> strides;
};

void multiply(const MatrixBatch& target, const MatrixBatch& left, const MatrixBatch& right);

}  // namespace wick::detail
