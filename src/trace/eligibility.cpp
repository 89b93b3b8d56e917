#include "trace/eligibility.h"

#include <ATen/core/Tensor.h>

#include "trace/hook.h"
#include "trace/pending.h"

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
  if (PendingStorage::if_pending(storage) != nullptr) return "an operand is pending elsewhere";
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

}  // namespace wick::detail
