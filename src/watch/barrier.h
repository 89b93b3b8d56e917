// The read barrier. A recorded operator reads its operands later than the program thinks, which is safe only if they
// stay as they are. The barrier says, for one call, how far each storage can be trusted to.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "graph/graph.h"
#include "watch/alarm.h"
#include "watch/caution.h"
#include "watch/weight_set.h"

namespace wick::detail {

struct Provenance {
  ops::InputOrigin origin;
  Role role = Role::Captured;
  /// Memory that LibTorch does not own, and that is no weight. It can change, or be freed, with no pointer asked for.
  bool is_borrowed = false;
};

/// The session's mutex guards it.
class Barrier {
 public:
  struct Standing {
    Trust trust;
    uint64_t events;  // Of the storage's alarm.
  };

  explicit Barrier(Listener& listener) : listener_(listener) {}

  void begin(std::shared_ptr<const WeightSet> weights);
  void end();

  void add_argument(const at::Tensor& tensor, bool has_data);
  void add_result(const c10::Storage& storage);
  [[nodiscard]] Provenance provenance_of(const at::Tensor& tensor) const;
  /// Arms the storage on first sight. From then on the session hears of requests for it.
  Standing examine(const c10::Storage& storage, Role role);

  /// This thread's host code has taken a mutable pointer. The alarm stays off until the call ends.
  void hold_open(const std::shared_ptr<Alarm>& alarm);
  /// A kernel on this thread has set the alarm off, which is no reason to trust the storage less.
  void excuse(const std::shared_ptr<Alarm>& alarm, Alarm::Time was_quiet_since, Alarm::Time quiet_since);

 private:
  struct Watch {
    std::shared_ptr<Alarm> alarm;
    Role role;
    uint64_t call = 0;  // The last that examined it.
    bool is_doubted = false;
  };
  using Watches = absl::flat_hash_map<const c10::StorageImpl*, Watch>;

  Watch& watch(const c10::Storage& storage, Role role);
  void forget_dead_storages(Watches& watches, size_t& size_to_prune_at);

  Listener& listener_;
  std::shared_ptr<const WeightSet> weights_;
  uint64_t call_ = 0;
  Alarm::Time start_ = 0;
  absl::flat_hash_map<const c10::TensorImpl*, int32_t> arguments_;
  int32_t argument_count_ = 0;
  Watches watches_;
  Watches parameters_;  // These outlast the call, so that threads which share a model take no lock for it.
  size_t watches_to_prune_at_ = 0;
  size_t parameters_to_prune_at_ = 0;
  /// The alarms that this thread has set off, and the time at which each may have been armed again unsuspected.
  absl::flat_hash_map<std::shared_ptr<Alarm>, Alarm::Time> own_requests_;
  std::vector<std::shared_ptr<Alarm>> open_requests_;
};

}  // namespace wick::detail
