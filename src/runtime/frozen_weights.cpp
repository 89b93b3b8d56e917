#include "runtime/frozen_weights.h"

#include <optional>

namespace wick::detail {

int64_t FrozenWeights::identify(const Sighting& weight, FloatMode mode) {
  std::optional<int64_t> serial;
  {
    const absl::ReaderMutexLock lock(&mutex_);
    if (const auto found = records_.find(weight.storage.unsafeGetStorageImpl()); found != records_.end()) {
      const Record& record = found->second;
      const bool is_untouched =
          record.events == weight.events && !weight.may_have_pointer && record.is_in_place(weight.storage);
      if (is_untouched || record.serial == 0) serial = record.serial;
    }
  }
  if (!serial) serial = look_again(weight);
  return mode == FloatMode::Usual ? *serial : -*serial;
}

int64_t FrozenWeights::look_again(const Sighting& weight) {
  const c10::Storage& storage = weight.storage;
  const size_t checksum = absl::HashOf(std::string_view(static_cast<const char*>(storage.data()), storage.nbytes()));
  {
    const absl::MutexLock lock(&mutex_);
    if (records_.size() >= size_to_prune_at_) {
      absl::erase_if(records_, [](const auto& entry) { return entry.second.storage.expired(); });
      size_to_prune_at_ = 2 * records_.size() + 64;
    }
    const Record fresh{storage.getWeakStorageImpl(), storage.data(), storage.nbytes(), 0, checksum, ++last_serial_};
    Record& record = records_.try_emplace(storage.unsafeGetStorageImpl(), fresh).first->second;
    record.events = weight.events;
    if (record.serial == 0 || (record.checksum == checksum && record.is_in_place(storage))) return record.serial;
    record.serial = 0;
  }
  journal_.record({EventKind::Note, "a weight changed under freeze_weights",
                   "It is read afresh on every call from here on. reset() freezes it again."},
                  nullptr);
  return 0;
}

absl::flat_hash_map<int64_t, int64_t> FrozenWeights::live_weights() const {
  absl::flat_hash_map<int64_t, int64_t> live;
  const absl::ReaderMutexLock lock(&mutex_);
  for (const auto& [address, record] : records_) {
    if (record.storage.expired() || record.serial == 0) continue;
    live.emplace(record.serial, record.bytes);
    live.emplace(-record.serial, 0);
  }
  return live;
}

void FrozenWeights::forget() {
  const absl::MutexLock lock(&mutex_);
  records_.clear();
}

}  // namespace wick::detail
