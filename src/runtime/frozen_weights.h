// Options::freeze_weights. A frozen weight has a serial number, by which constants remember what they were made from.
// One that is seen to change is thawed: it is an ordinary input from then on.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>
#include <c10/core/Storage.h>

#include <span>

#include "report/journal.h"

namespace wick::detail {

class FrozenWeights {
 public:
  struct Sighting {
    const c10::Storage* storage = nullptr;  // Null for an input that is no weight.
    uint32_t version = 0;
  };

  explicit FrozenWeights(Journal& journal);
  FrozenWeights(const FrozenWeights&) = delete;
  FrozenWeights& operator=(const FrozenWeights&) = delete;
  ~FrozenWeights();

  /// For a storage that an operator is about to write. Any number of functions may have frozen it.
  static void thaw_everywhere(const c10::Storage& storage);

  /// Gives each its serial number, which is 0 unless it is frozen.
  void identify(std::span<const Sighting> inputs, std::span<int64_t> serials);
  /// With `is_weight`, the storage need not have been seen before.
  void thaw(const c10::Storage& storage, bool is_weight);
  /// The bytes of each weight that has been seen and still exists unchanged, by its serial number.
  [[nodiscard]] absl::flat_hash_map<int64_t, int64_t> live_weights() const;
  /// Each weight gets a new serial number. With `refreezes`, so do those that were thawed.
  void forget(bool refreezes);

 private:
  struct Record {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // Keeps the address from being given to another.
    const void* data;
    int64_t bytes;
    uint32_t version;
    int64_t serial;

    [[nodiscard]] bool describes(const Sighting& input) const {
      return serial == 0 || (data == input.storage->data() && version == input.version);
    }
  };

  [[nodiscard]] bool identify_known(std::span<const Sighting> inputs, std::span<int64_t> serials) const;
  Record& record_of(const Sighting& input);

  void report_thaw();

  Journal& journal_;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<const c10::StorageImpl*, Record> records_;
  int64_t last_serial_ = 0;
  size_t size_to_prune_at_ = 0;
};

}  // namespace wick::detail
