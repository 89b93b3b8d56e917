// Options::freeze_weights. A frozen weight has a serial number, by which constants remember what they were made from.
// One that is seen to change is thawed: it is an ordinary input from then on.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>
#include <c10/core/Storage.h>

#include "journal/journal.h"
#include "target/float_mode.h"

namespace wick::detail {

class FrozenWeights {
 public:
  struct Sighting {
    const c10::Storage& storage;
    int64_t first_byte;
    int64_t bytes;
    uint64_t events;  // The chances that anyone has had to write it. A new one means "look again", not "changed".
    bool may_have_pointer;
  };

  explicit FrozenWeights(Journal& journal) : journal_(journal) {}

  /// The serial number, or 0 if it is thawed. What is computed from a weight depends on the mode, and so does this.
  int64_t identify(const Sighting& weight, FloatMode mode);
  /// The serial number of a weight that nobody else can reach, which therefore lasts and needs no checksum.
  int64_t adopt(int64_t bytes);
  static int64_t in_mode(int64_t serial, FloatMode mode) { return mode == FloatMode::Usual ? serial : -serial; }
  /// The bytes of each weight that has been seen and still exists unchanged, by its serial numbers.
  [[nodiscard]] absl::flat_hash_map<int64_t, int64_t> live_weights() const;
  /// Each weight gets a new serial number, also those that were thawed.
  void forget();

 private:
  struct Record {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // Keeps the address from being given to another.
    const void* data;
    size_t storage_bytes;
    uint64_t events;
    size_t checksum;
    int64_t serial;
  };
  // A storage may be a whole file of weights, of which the program reads a few.
  using Key = std::tuple<const c10::StorageImpl*, int64_t, int64_t>;

  static Key key_of(const Sighting& weight) {
    return {weight.storage.unsafeGetStorageImpl(), weight.first_byte, weight.bytes};
  }
  int64_t look_again(const Sighting& weight);

  Journal& journal_;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<Key, Record> records_;
  absl::flat_hash_map<int64_t, int64_t> adopted_;  // As live_weights() gives them.
  int64_t last_serial_ = 0;
  size_t size_to_prune_at_ = 0;
};

}  // namespace wick::detail
