#include "trace/eligibility.h"

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <c10/core/CPUAllocator.h>

#include "trace/hook_key.h"

namespace wick::detail {

const char* check_autograd(const c10::TensorImpl& tensor) {
  if (tensor.autograd_meta() == nullptr || c10::InferenceMode::is_enabled()) return nullptr;
  if (c10::GradMode::is_enabled() && tensor.requires_grad()) return kNeedsAutograd;
  const at::TensorBase self(c10::intrusive_ptr<c10::TensorImpl>::reclaim_copy(const_cast<c10::TensorImpl*>(&tensor)));
  const c10::impl::ExcludeDispatchKeyGuard untraced(kHookKey);  // For a view, this may run operators.
  return tensor._fw_grad(0, self).defined() ? "an operand has a forward gradient" : nullptr;
}

const char* check_input(const c10::TensorImpl& tensor) {
  c10::StorageImpl* storage = tensor.unsafe_storage().unsafeGetStorageImpl();
  if (!tensor.dtype().isScalarType() || !is_dtype(static_cast<int64_t>(tensor.dtype().toScalarType())))
    return "its dtype is not supported";
  if (storage == nullptr || tensor.has_symbolic_sizes_strides()) return "a tensor has no data";
  if (tensor.dim() > kMaxRank) return "a tensor has too many dimensions";
  if (tensor.numel() == 0) return nullptr;
  int64_t last = tensor.storage_offset();
  for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
    if (tensor.strides()[axis] < 0) return "a stride is negative";
    last += (tensor.sizes()[axis] - 1) * tensor.strides()[axis];
  }
  const bool has_data = storage->_mutable_data_ptr_no_checks() && (last + 1) * tensor.itemsize() <= storage->nbytes();
  return has_data ? nullptr : "a tensor has no data";
}

const char* check_determinism(const ops::Operator& op) {
  constexpr std::array kAffected{"index_put", "index_copy", "put_", "max_unpool"};
  const bool is_affected =
      !op.lower || std::ranges::any_of(kAffected, [&](const char* name) { return op.name.starts_with(name); });
  return is_affected && at::globalContext().deterministicAlgorithms() ? "deterministic algorithms are on" : nullptr;
}

// Memory that is never touched costs two system calls, and only a size that is new to this thread is tried.
const char* check_allocation(int64_t bytes) {
  static constinit thread_local const c10::Allocator* tried = nullptr;
  static constinit thread_local int64_t granted = 0;
  constexpr int64_t kAlwaysTried = 256 << 20;
  c10::Allocator* allocator = c10::GetCPUAllocator();
  if (std::exchange(tried, allocator) != allocator) granted = 0;
  if (bytes <= granted) return nullptr;
  try {
    allocator->allocate(bytes).clear();
  } catch (const std::exception&) {
    return kWillThrow;
  }
  granted = std::min(bytes, kAlwaysTried);
  return nullptr;
}

}  // namespace wick::detail
