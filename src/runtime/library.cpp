#include "runtime/library.h"

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/bmm_cpu_dispatch.h>
#include <ATen/ops/mm_cpu_dispatch.h>
#include <torch/csrc/stable/c/shim.h>
#include <wick/error.h>

#include "runtime/plain_tensors.h"

namespace wick::detail {

int64_t available_threads() { return at::in_parallel_region() ? 1 : at::get_num_threads(); }

// at::parallel_for is a template that runs serially unless its caller is built with OpenMP. This entry point is
// compiled into LibTorch, so wick needs no OpenMP of its own.
void run_shares(int64_t count, absl::FunctionRef<void(int64_t)> share) {
  const auto run = [](int64_t begin, int64_t end, void* function) {
    for (int64_t number = begin; number < end; ++number) (*static_cast<decltype(share)*>(function))(number);
  };
  if (torch_parallel_for(0, count, 1, run, &share) != AOTI_TORCH_SUCCESS)
    throw Error("LibTorch's threads could not run a kernel");
}

void multiply(const MatrixBatch& target, const MatrixBatch& left, const MatrixBatch& right) {
  const PlainMode mode;
  const int first_axis = target.sizes[0] == 1 ? 1 : 0;
  const auto tensor = [&](const MatrixBatch& batch) {
    Layout layout;
    for (int axis = first_axis; axis < 3; ++axis) {
      layout.sizes.push_back(batch.sizes[axis]);
      layout.strides.push_back(batch.strides[axis]);
    }
    return tensor_on(borrow(batch.data, layout.end_byte().hint()), layout);
  };
  at::Tensor result = tensor(target);
  if (first_axis == 1) {
    at::cpu::mm_out(result, tensor(left), tensor(right));
  } else {
    at::cpu::bmm_out(result, tensor(left), tensor(right));
  }
}

}  // namespace wick::detail
