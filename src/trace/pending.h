// The tensors that traced operators return: true sizes, strides and dtype, and data as soon as anyone asks for it.
#pragma once

#include <ATen/core/TensorBody.h>

#include <atomic>
#include <exception>
#include <typeinfo>

#include "graph/graph.h"
#include "watch/alarm.h"

namespace wick::detail {

class Session;

class PendingStorage final : public c10::StorageImpl {
 public:
  PendingStorage(Session& session, int64_t bytes, bool is_written);

  static PendingStorage* if_is_one(c10::StorageImpl* storage) {
    // This class is hidden in one library, so it has one type_info, and comparing addresses is enough.
    return storage != nullptr && &typeid(*storage) == &typeid(PendingStorage) ? static_cast<PendingStorage*>(storage)
                                                                              : nullptr;
  }
  /// Null unless the storage is one of these, and its data is not valid yet.
  static PendingStorage* if_pending(c10::StorageImpl* storage) {
    PendingStorage* pending = if_is_one(storage);
    return pending != nullptr && pending->owner() != nullptr ? pending : nullptr;
  }

  /// The session that owes it its data, if any does. Sessions are never destroyed, so that is valid even after the
  /// call.
  [[nodiscard]] Session* owner() const { return owner_.load(); }
  /// Waits for its data, for someone who may keep a way to it that wick cannot see.
  void expose();
  /// Makes it pending again, for a write that can then wait. False if it has ever been exposed.
  bool reopen(Session& writer);

  // The owner's mutex guards these.
  char* allocate();
  void set_ready() { owner_.store(nullptr, std::memory_order_release); }
  std::exception_ptr error;  // Of the graph that should have computed it.
  bool is_used;              // Whether a recorded operator reads or writes it.

  static void* operator new(size_t size);
  static void operator delete(void* memory);

 private:
  std::atomic<Session*> owner_;
  std::atomic<bool> is_exposed_ = false;
};

/// Where on a tape a tensor was recorded.
struct TapePlace {
  /// For a stand-in of a rehearsal, which is on no tape and has no data either.
  static constexpr uint64_t kNoEpoch = UINT64_MAX;

  const Session* session;
  uint64_t epoch;  // The tape's, which changes at each flush.
  ops::TensorId id;
};

class PendingTensor final : public c10::TensorImpl {
 public:
  /// A new tensor, which is an inference tensor if the mode says so.
  PendingTensor(c10::Storage storage, const ops::Tensor& layout, TapePlace where);
  /// A view, which is one if its base is.
  PendingTensor(const c10::TensorImpl& base, const ops::Tensor& layout, TapePlace where);

  static PendingTensor* if_is_one(c10::TensorImpl* tensor) {
    return &typeid(*tensor) == &typeid(PendingTensor) ? static_cast<PendingTensor*>(tensor) : nullptr;
  }

  // Every way to a tensor's data passes through one of these.
  bool has_storage() const override;
  const c10::Storage& storage() const override;
  c10::intrusive_ptr<c10::TensorImpl> shallow_copy_and_detach(const c10::VariableVersion& version,
                                                              bool may_change) const override;
  c10::intrusive_ptr<c10::TensorImpl> shallow_copy_and_detach(c10::VariableVersion&& version,
                                                              bool may_change) const override;

  static void* operator new(size_t size);
  static void operator delete(void* memory);

  TapePlace place;

 private:
  void compute() const;
  void lay_out(const ops::Tensor& layout);
};

}  // namespace wick::detail
