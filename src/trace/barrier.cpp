#include "trace/barrier.h"

#include <absl/base/no_destructor.h>
#include <absl/container/inlined_vector.h>
#include <c10/core/impl/COW.h>

#include "trace/pending.h"
#include "trace/session.h"

namespace wick::detail {
namespace {

constexpr size_t kLeastToPrune = 256;

uint32_t version_of(const at::Tensor& tensor) {
  const c10::VariableVersion& counter = tensor.unsafeGetTensorImpl()->version_counter();
  return counter.enabled() ? counter.current_version() : 0;
}

/// Which sessions have armed each storage. A storage has one materializer, and calls on several threads may share it.
class Registry {
 public:
  /// False if the materializer is someone else's, as it is for copy-on-write.
  static bool arm(c10::StorageImpl& storage, Session& session) {
    Shard& shard = shard_of(storage);
    const absl::MutexLock lock(&shard.mutex);
    if (!storage.has_materializer()) {
      storage.set_materializer(expose);
    } else if (std::ranges::find(shard.claims, &storage, &Claim::first) == shard.claims.end()) {
      return false;
    }
    shard.claims.emplace_back(&storage, &session);
    return true;
  }

  static void disarm(c10::StorageImpl& storage, Session& session) {
    Shard& shard = shard_of(storage);
    const absl::MutexLock lock(&shard.mutex);
    if (std::erase(shard.claims, Claim{&storage, &session}) == 0) return;
    if (std::ranges::find(shard.claims, &storage, &Claim::first) == shard.claims.end()) storage.clear_materializer();
  }

  static absl::InlinedVector<Session*, 2> claimants(c10::StorageImpl& storage) {
    absl::InlinedVector<Session*, 2> sessions;
    Shard& shard = shard_of(storage);
    const absl::MutexLock lock(&shard.mutex);
    for (const Claim& claim : shard.claims) {
      if (claim.first == &storage) sessions.push_back(claim.second);
    }
    return sessions;
  }

 private:
  using Claim = std::pair<c10::StorageImpl*, Session*>;
  struct alignas(64) Shard {
    absl::Mutex mutex;
    std::vector<Claim> claims;
  };

  static Shard& shard_of(const c10::StorageImpl& storage) {
    static absl::NoDestructor<std::array<Shard, 1024>> shards;
    return (*shards)[absl::HashOf(&storage) % shards->size()];
  }
};

}  // namespace

void expose(c10::StorageImpl* storage) {
  std::exception_ptr error;
  for (Session* session : Registry::claimants(*storage)) {
    try {
      session->expose(*storage);
    } catch (...) {
      error = std::current_exception();  // The other sessions must hear of it all the same.
    }
  }
  if (error) std::rethrow_exception(error);
}

Barrier::Watch& Barrier::add(const c10::Storage& storage, InputOrigin origin) {
  if (watches_.size() >= std::max(size_to_prune_at_, kLeastToPrune)) forget_dead_storages();
  c10::StorageImpl& impl = *storage.unsafeGetStorageImpl();
  const auto [entry, is_new] = watches_.try_emplace(&impl, Watch{storage.getWeakStorageImpl(), origin, false});
  // Borrowed memory can change, or be freed, with no pointer asked for. That of arguments and weights outlives the
  // call.
  const bool is_lasting = origin.argument >= 0 || origin.is_weight || c10::impl::cow::has_simple_data_ptr(impl);
  if (is_new && is_lasting) entry->second.is_armed = Registry::arm(impl, session_);
  return entry->second;
}

void Barrier::forget_dead_storages() {
  absl::erase_if(watches_, [&](const auto& entry) {
    if (!entry.second.storage.expired()) return false;
    if (entry.second.is_armed) Registry::disarm(*entry.first, session_);
    return true;
  });
  size_to_prune_at_ = 2 * watches_.size();
}

void Barrier::end() {
  for (const auto& [storage, watch] : watches_) {
    if (watch.is_armed) Registry::disarm(*storage, session_);
  }
  watches_.erase(watches_.begin(), watches_.end());  // Unlike clear(), this keeps the table.
  weights_.reset();
  size_to_prune_at_ = 0;
  arguments_.clear();
}

void Barrier::watch_argument(const at::Tensor& tensor) {
  const auto number = static_cast<int32_t>(arguments_.size());
  arguments_.push_back(tensor.unsafeGetTensorImpl());
  c10::StorageImpl* storage = storage_of(tensor);
  if (storage != nullptr && tensor.is_cpu() && PendingStorage::if_pending(storage) == nullptr) {
    add(tensor.unsafeGetTensorImpl()->unsafe_storage(), {.argument = number, .is_weight = weights_->lists(*storage)});
  }
}

Barrier::Verdict Barrier::watch(const at::Tensor& tensor) {
  if (const auto found = watches_.find(storage_of(tensor)); found != watches_.end()) {
    InputOrigin origin = found->second.origin;
    if (origin.argument >= 0 && arguments_[origin.argument] != tensor.unsafeGetTensorImpl()) {  // They share a storage.
      const auto argument = std::ranges::find(arguments_, tensor.unsafeGetTensorImpl());
      origin.argument = argument == arguments_.end() ? -1 : static_cast<int32_t>(argument - arguments_.begin());
    }
    origin.version = version_of(tensor);
    return {found->second.is_armed, origin};
  }
  // Parameters are trusted, so that threads which share a model do not write to its storages.
  const WeightKind kind = weights_->kind_of(tensor);
  const InputOrigin origin{.is_weight = kind != WeightKind::None, .version = version_of(tensor)};
  return {kind == WeightKind::Parameter || add(tensor.unsafeGetTensorImpl()->unsafe_storage(), origin).is_armed,
          origin};
}

void Barrier::watch_result(const c10::Storage& storage) { add(storage, {}); }

bool Barrier::disarm(c10::StorageImpl& storage) {
  const auto found = watches_.find(&storage);
  if (found == watches_.end() || !found->second.is_armed) return false;
  Registry::disarm(storage, session_);
  found->second.is_armed = false;
  return true;
}

bool Barrier::rearm(c10::StorageImpl& storage) {
  const auto found = watches_.find(&storage);
  return found != watches_.end() && (found->second.is_armed = Registry::arm(storage, session_));
}

}  // namespace wick::detail
