#include "weights/frozen_weights.h"

#include <optional>

namespace wick::detail {
namespace {

constexpr size_t kMostRecords = 1 << 16;  // A program may keep passing new slices of a weight.

}  // namespace

int64_t FrozenWeights::identify(const Sighting& weight, FloatMode mode) {
  std::optional<int64_t> serial;
  {
    const absl::ReaderMutexLock lock(&mutex_);
    if (const auto found = records_.find(key_of(weight)); found != records_.end()) {
      const Record& record = found->second;
      const bool is_untouched =
          record.events == weight.events && !weight.may_have_pointer && record.data == weight.storage.data();
      if (is_untouched || record.serial == 0) serial = record.serial;
    }
  }
  if (!serial) serial = look_again(weight);
  return in_mode(*serial, mode);
}

int64_t FrozenWeights::adopt(int64_t bytes) {
  const absl::MutexLock lock(&mutex_);
  ++last_serial_;
  adopted_.insert({{last_serial_, bytes}, {-last_serial_, 0}});
  return last_serial_;
}

int64_t FrozenWeights::look_again(const Sighting& weight) {
  const c10::Storage& storage = weight.storage;
  const size_t checksum =
      absl::HashOf(std::string_view(static_cast<const char*>(storage.data()) + weight.first_byte, weight.bytes));
  {
    const absl::MutexLock lock(&mutex_);
    if (records_.size() >= size_to_prune_at_) {
      absl::erase_if(records_, [](const auto& entry) { return entry.second.storage.expired(); });
      size_to_prune_at_ = 2 * records_.size() + 64;
    }
    if (records_.size() >= kMostRecords && !records_.contains(key_of(weight))) return 0;
    const Record fresh{storage.getWeakStorageImpl(), storage.data(), storage.nbytes(), 0, checksum, ++last_serial_};
    Record& record = records_.try_emplace(key_of(weight), fresh).first->second;
    record.events = weight.events;
    if (record.serial == 0 || (record.checksum == checksum && record.data == storage.data())) return record.serial;
    record.serial = 0;
  }
  journal_.record({EventKind::Note, "a weight changed under freeze_weights",
                   "It is read afresh on every call from here on. reset() freezes it again."},
                  nullptr);
  return 0;
}

absl::flat_hash_map<int64_t, int64_t> FrozenWeights::live_weights() const {
  absl::flat_hash_map<const c10::StorageImpl*, int64_t> uncounted;
  const absl::ReaderMutexLock lock(&mutex_);
  absl::flat_hash_map<int64_t, int64_t> live = adopted_;
  for (const auto& [key, record] : records_) {
    if (record.storage.expired() || record.serial == 0) continue;
    const auto [storage, first_byte, bytes] = key;
    int64_t& rest = uncounted.try_emplace(storage, record.storage_bytes).first->second;  // Views may overlap.
    rest -= live[record.serial] = std::min(bytes, rest);
    live.emplace(-record.serial, 0);
  }
  return live;
}

void FrozenWeights::forget() {
  const absl::MutexLock lock(&mutex_);
  records_.clear();
}

}  // namespace wick::detail
