#pragma once

#include <absl/container/flat_hash_map.h>
#include <c10/core/impl/COW.h>
#include <wick/detail/call.h>

namespace wick::detail {

enum class WeightKind : uint8_t { None, Buffer, Parameter };

/// The storages of a function's weights. It keeps no data alive, and a weight that is replaced just stops being found.
class WeightSet {
 public:
  WeightSet(const Weights& owned, const std::vector<at::Tensor>& declared, bool are_frozen) : are_frozen_(are_frozen) {
    for (const at::Tensor& buffer : owned.buffers) add(buffer, WeightKind::Buffer);
    for (const at::Tensor& parameter : owned.parameters) add(parameter, WeightKind::Parameter);
    for (const at::Tensor& weight : declared) add(weight, WeightKind::Parameter);
  }

  [[nodiscard]] bool lists(const c10::StorageImpl& storage) const { return storages_.contains(&storage); }

  [[nodiscard]] WeightKind kind_of(const at::Tensor& tensor) const {
    const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
    const c10::StorageImpl* storage = impl.unsafe_storage().unsafeGetStorageImpl();
    if (const auto found = storages_.find(storage); found != storages_.end()) return found->second.second;
    // Borrowed memory may be a local buffer, whatever its tensor requires, unless parameters are promised to stay.
    const bool is_parameter = impl.autograd_meta() != nullptr && impl.requires_grad() && tensor.is_leaf() &&
                              (are_frozen_ || c10::impl::cow::has_simple_data_ptr(*storage));
    return is_parameter ? WeightKind::Parameter : WeightKind::None;
  }

 private:
  void add(const at::Tensor& tensor, WeightKind kind) {
    if (!tensor.defined() || !tensor.unsafeGetTensorImpl()->unsafe_storage()) return;
    const c10::Storage& storage = tensor.unsafeGetTensorImpl()->unsafe_storage();
    storages_.try_emplace(storage.unsafeGetStorageImpl(), storage.getWeakStorageImpl(), kind);
  }

  bool are_frozen_;
  // The weak pointer keeps the address from being given to another storage.
  absl::flat_hash_map<const c10::StorageImpl*, std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, WeightKind>>
      storages_;
};

}  // namespace wick::detail
