#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

namespace wick::detail {

/// How many of LibTorch's threads the caller may use.
int64_t available_threads();
/// From now on the calling thread leaves LibTorch's threads to others.
void renounce_threads();
/// Runs `share` for each number below `count` on LibTorch's threads.
void run_shares(int64_t count, absl::FunctionRef<void(int64_t)> share);

}  // namespace wick::detail
