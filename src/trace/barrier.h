// The read barrier. A recorded operator reads its operands later than the program thinks, which is safe only if wick
// hears of writes in between. So it arms a storage's materializer, which LibTorch calls before it hands out a mutable
// pointer. The pending readers run then, and the storage is exposed: for the rest of the call it may change unseen.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "guard/slots.h"
#include "trace/weights.h"

namespace wick::detail {

class Session;

/// The storages that one call has seen. The session's mutex guards it.
class Barrier {
 public:
  struct Verdict {
    bool can_defer;
    InputOrigin origin;
  };

  explicit Barrier(Session& session) : session_(session) {}

  void begin(std::shared_ptr<const WeightSet> weights) { weights_ = std::move(weights); }
  void end();

  void watch_argument(const at::Tensor& tensor);
  /// Arms a storage on first sight, and says whether its reads may wait.
  Verdict watch(const at::Tensor& tensor);
  void watch_result(const c10::Storage& storage);

  /// The storage counts as exposed until rearm(). Returns whether it was armed.
  bool disarm(c10::StorageImpl& storage);
  /// Returns whether it could.
  bool rearm(c10::StorageImpl& storage);

 private:
  struct Watch {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // Keeps the address from being reused, but not the data alive.
    InputOrigin origin;
    bool is_armed;
  };

  Watch& add(const c10::Storage& storage, InputOrigin origin);
  void forget_dead_storages();

  Session& session_;
  std::shared_ptr<const WeightSet> weights_;
  absl::flat_hash_map<c10::StorageImpl*, Watch> watches_;
  size_t size_to_prune_at_ = 0;
  std::vector<const c10::TensorImpl*> arguments_;  // Only to name them in reports.
};

/// Sets off the barrier of every call that has armed this storage. It does nothing to a storage that none has.
void expose(c10::StorageImpl* storage);

}  // namespace wick::detail
