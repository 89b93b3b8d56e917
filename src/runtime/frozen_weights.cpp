#include "runtime/frozen_weights.h"

#include <absl/base/no_destructor.h>

#include <utility>

namespace wick::detail {

namespace {

struct Instances {
  absl::Mutex mutex;
  std::vector<FrozenWeights*> all;
};

Instances& instances() {
  static absl::NoDestructor<Instances> instances;
  return *instances;
}

}  // namespace

FrozenWeights::FrozenWeights(Journal& journal) : journal_(journal) {
  const absl::MutexLock lock(&instances().mutex);
  instances().all.push_back(this);
}

FrozenWeights::~FrozenWeights() {
  const absl::MutexLock lock(&instances().mutex);
  std::erase(instances().all, this);
}

void FrozenWeights::thaw_everywhere(const c10::Storage& storage) {
  const absl::ReaderMutexLock lock(&instances().mutex);
  for (FrozenWeights* weights : instances().all) weights->thaw(storage, false);
}

bool FrozenWeights::identify_known(std::span<const Sighting> inputs, std::span<int64_t> serials) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    serials[i] = 0;
    if (inputs[i].storage == nullptr) continue;
    const auto found = records_.find(inputs[i].storage->unsafeGetStorageImpl());
    if (found == records_.end() || !found->second.describes(inputs[i])) return false;
    serials[i] = found->second.serial;
  }
  return true;
}

void FrozenWeights::identify(std::span<const Sighting> inputs, std::span<int64_t> serials) {
  {
    const absl::ReaderMutexLock lock(&mutex_);
    if (identify_known(inputs, serials)) return;
  }
  bool has_thawed = false;
  {
    const absl::MutexLock lock(&mutex_);
    do {
      for (const Sighting& input : inputs) {
        if (input.storage == nullptr || record_of(input).describes(input)) continue;
        record_of(input).serial = 0;
        has_thawed = true;
      }
    } while (!identify_known(inputs, serials));
  }
  if (has_thawed) report_thaw();
}

FrozenWeights::Record& FrozenWeights::record_of(const Sighting& input) {
  if (records_.size() >= size_to_prune_at_) {
    absl::erase_if(records_, [](const auto& entry) { return entry.second.storage.expired(); });
    size_to_prune_at_ = 2 * records_.size() + 64;
  }
  const c10::Storage& storage = *input.storage;
  return records_
      .try_emplace(storage.unsafeGetStorageImpl(),
                   Record{storage.getWeakStorageImpl(), storage.data(), static_cast<int64_t>(storage.nbytes()),
                          input.version, ++last_serial_})
      .first->second;
}

void FrozenWeights::thaw(const c10::Storage& storage, bool is_weight) {
  {
    const absl::ReaderMutexLock lock(&mutex_);
    const auto found = records_.find(storage.unsafeGetStorageImpl());
    if (found == records_.end() ? !is_weight : found->second.serial == 0) return;
  }
  {
    const absl::MutexLock lock(&mutex_);
    record_of({&storage}).serial = 0;
  }
  report_thaw();
}

void FrozenWeights::report_thaw() {
  journal_.record({EventKind::Note, "a weight changed under freeze_weights",
                   "It is read afresh on every call from here on. reset() freezes it again."},
                  nullptr);
}

absl::flat_hash_map<int64_t, int64_t> FrozenWeights::live_weights() const {
  absl::flat_hash_map<int64_t, int64_t> live;
  const absl::ReaderMutexLock lock(&mutex_);
  for (const auto& [address, record] : records_) {
    if (!record.storage.expired()) live.emplace(record.serial, record.bytes);
  }
  return live;
}

void FrozenWeights::forget(bool refreezes) {
  const absl::MutexLock lock(&mutex_);
  absl::erase_if(records_, [&](const auto& entry) { return refreezes || entry.second.serial != 0; });
}

}  // namespace wick::detail
