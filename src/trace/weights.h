#pragma once

#include <absl/container/flat_hash_map.h>
#include <wick/detail/call.h>

namespace wick::detail {

enum class WeightKind : uint8_t { None, Buffer, Parameter };

/// The storages of a function's weights. It keeps no data alive, and a weight that is replaced just stops being found.
class WeightSet {
 public:
  WeightSet(const Weights& owned, const std::vector<at::Tensor>& declared) {
    for (const at::Tensor& buffer : owned.buffers) add(buffer, WeightKind::Buffer);
    for (const at::Tensor& parameter : owned.parameters) add(parameter, WeightKind::Parameter);
    for (const at::Tensor& weight : declared) add(weight, WeightKind::Parameter);
  }

  [[nodiscard]] WeightKind kind_of(const at::Tensor& tensor) const {
    const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
    if (impl.autograd_meta() != nullptr && impl.requires_grad() && tensor.is_leaf()) return WeightKind::Parameter;
    const auto found = storages_.find(impl.unsafe_storage().unsafeGetStorageImpl());
    return found == storages_.end() ? WeightKind::None : found->second.second;
  }

 private:
  void add(const at::Tensor& tensor, WeightKind kind) {
    if (!tensor.defined() || !tensor.unsafeGetTensorImpl()->unsafe_storage()) return;
    const c10::Storage& storage = tensor.unsafeGetTensorImpl()->unsafe_storage();
    storages_.try_emplace(storage.unsafeGetStorageImpl(), storage.getWeakStorageImpl(), kind);
  }

  // The weak pointer keeps the address from being given to another storage.
  absl::flat_hash_map<const c10::StorageImpl*, std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, WeightKind>>
      storages_;
};

}  // namespace wick::detail
