// Options::freeze_weights. A frozen weight has a serial number, by which constants remember what they were made from.
// One that is seen to change is thawed: it is an ordinary input from then on.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>
#include <c10/core/Storage.h>

#include "report/journal.h"
#include "runtime/float_mode.h"

namespace wick::detail {

class FrozenWeights {
 public:
  struct Sighting {
    const c10::Storage& storage;
    uint64_t events;  // The chances that anyone has had to write it. A new one means "look again", not "changed".
    bool may_have_pointer;
  };

  explicit FrozenWeights(Journal& journal) : journal_(journal) {}

  /// The serial number, or 0 if it is thawed. What is computed from a weight depends on the mode, and so does this.
  int64_t identify(const Sighting& weight, FloatMode mode);
  /// The bytes of each weight that has been seen and still exists unchanged, by its serial numbers.
  [[nodiscard]] absl::flat_hash_map<int64_t, int64_t> live_weights() const;
  /// Each weight gets a new serial number, also those that were thawed.
  void forget();

 private:
  struct Record {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // Keeps the address from being given to another.
    const void* data;
    size_t bytes;
    uint64_t events;
    size_t checksum;
    int64_t serial;

    [[nodiscard]] bool is_in_place(const c10::Storage& now) const {
      return data == now.data() && bytes == now.nbytes();
    }
  };

  int64_t look_again(const Sighting& weight);

  Journal& journal_;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<const c10::StorageImpl*, Record> records_;
  int64_t last_serial_ = 0;
  size_t size_to_prune_at_ = 0;
};

}  // namespace wick::detail
