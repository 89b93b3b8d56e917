#include "runtime/threads.h"

#include <ATen/Parallel.h>
#include <torch/csrc/stable/c/shim.h>
#include <wick/error.h>

namespace wick::detail {
namespace {

constinit thread_local bool has_renounced_threads = false;

}  // namespace

int64_t available_threads() { return has_renounced_threads || at::in_parallel_region() ? 1 : at::get_num_threads(); }

void renounce_threads() { has_renounced_threads = true; }

// at::parallel_for is a template that runs serially unless its caller is built with OpenMP. This entry point is
// compiled into LibTorch, so wick needs no OpenMP of its own.
void run_shares(int64_t count, absl::FunctionRef<void(int64_t)> share) {
  const auto run = [](int64_t begin, int64_t end, void* function) {
    for (int64_t number = begin; number < end; ++number) (*static_cast<decltype(share)*>(function))(number);
  };
  if (torch_parallel_for(0, count, 1, run, &share) != AOTI_TORCH_SUCCESS)
    throw Error("LibTorch's threads could not run a kernel");
}

}  // namespace wick::detail
