#include "watch/barrier.h"

#include <c10/core/impl/COW.h>

namespace wick::detail {
namespace {

bool is_owned(const c10::StorageImpl& storage) { return c10::impl::cow::has_simple_data_ptr(storage); }

/// Unlike clear(), this keeps the table.
void empty_table(auto& table) {
  if (!table.empty()) table.erase(table.begin(), table.end());
}

}  // namespace

void Barrier::begin(std::shared_ptr<const WeightSet> weights) {
  weights_ = std::move(weights);
  start_ = Alarm::rearm_lasting();
  ++call_;
}

void Barrier::end() {
  for (const auto& [storage, watch] : watches_) watch.alarm->leave(listener_);
  for (const std::shared_ptr<Alarm>& alarm : open_requests_) alarm->close_request();
  open_requests_.clear();
  empty_table(watches_);
  empty_table(own_requests_);
  empty_table(arguments_);
  argument_count_ = 0;
  watches_to_prune_at_ = 0;
  weights_.reset();
}

void Barrier::forget_dead_storages(Watches& watches, size_t& size_to_prune_at) {
  constexpr size_t kSlack = 256;
  if (watches.size() < std::max(size_to_prune_at, kSlack)) return;
  absl::erase_if(watches, [&](const auto& entry) {
    if (!entry.second.alarm->is_expired()) return false;
    entry.second.alarm->leave(listener_);
    return true;
  });
  absl::erase_if(own_requests_, [](const auto& entry) { return entry.first->is_expired(); });
  std::erase_if(open_requests_, [](const std::shared_ptr<Alarm>& alarm) { return alarm->is_expired(); });
  size_to_prune_at = 2 * watches.size();
}

Barrier::Watch& Barrier::watch(const c10::Storage& storage, Role role) {
  const bool is_parameter = role == Role::Parameter;
  Watches& watches = is_parameter ? parameters_ : watches_;
  if (const auto found = watches.find(storage.unsafeGetStorageImpl()); found != watches.end()) return found->second;
  forget_dead_storages(watches, is_parameter ? parameters_to_prune_at_ : watches_to_prune_at_);
  const bool was_armed = storage.unsafeGetStorageImpl()->has_materializer();
  std::shared_ptr<Alarm> alarm = Alarm::set(storage, &listener_, role != Role::Argument && role != Role::Result);
  if (is_parameter && !was_armed) alarm->add_doubt();
  return watches.emplace(storage.unsafeGetStorageImpl(), Watch{std::move(alarm), role}).first->second;
}

void Barrier::add_argument(const at::Tensor& tensor, bool has_data) {
  arguments_.try_emplace(tensor.unsafeGetTensorImpl(), argument_count_++);
  c10::StorageImpl* storage = storage_of(tensor);
  if (storage == nullptr || !tensor.is_cpu() || !has_data) return;
  if (is_large(*storage) && is_owned(*storage) && !weights_->lists(*storage))
    watch(tensor.unsafeGetTensorImpl()->unsafe_storage(), Role::Argument);
}

void Barrier::add_result(const c10::Storage& storage) {
  const c10::StorageImpl& impl = *storage.unsafeGetStorageImpl();
  // One that is armed already is no new storage, but an operand's.
  if (is_large(impl) && !impl.has_materializer() && is_owned(impl)) watch(storage, Role::Result);
}

Provenance Barrier::provenance_of(const at::Tensor& tensor) const {
  const c10::StorageImpl& storage = *storage_of(tensor);
  Provenance provenance;
  const auto argument = arguments_.find(tensor.unsafeGetTensorImpl());
  if (argument != arguments_.end()) provenance = {.origin = {.argument = argument->second}, .role = Role::Argument};
  if (const auto found = watches_.find(&storage);
      found != watches_.end() && (found->second.role == Role::Argument || found->second.role == Role::Result)) {
    provenance.role = found->second.role;
  } else if (argument == arguments_.end() || weights_->lists(storage)) {
    const WeightKind kind = weights_->kind_of(tensor);
    provenance.origin.is_weight = kind != WeightKind::None;
    if (provenance.origin.is_weight) provenance.role = kind == WeightKind::Parameter ? Role::Parameter : Role::Buffer;
  }
  provenance.is_borrowed = !provenance.origin.is_weight && !is_owned(storage);
  return provenance;
}

Barrier::Standing Barrier::examine(const c10::Storage& storage, Role role) {
  Watch& found = watch(storage, role);
  Alarm& alarm = *found.alarm;
  if (std::exchange(found.call, call_) != call_) found.is_doubted = alarm.take_doubt();
  const Alarm::Time quiet_since = alarm.quiet_since();
  const Standing quiet{found.is_doubted ? Trust::Doubted : Trust::Watched, alarm.events()};
  if (quiet_since <= start_) [[likely]]
    return quiet;
  const auto own = own_requests_.find(&alarm);
  const bool is_own = own != own_requests_.end();
  if ((is_own && own->second == Alarm::kNever) || c10::impl::cow::is_cow_data_ptr(storage.data_ptr()))
    return {Trust::Exposed, 0};
  return is_own && quiet_since <= own->second ? quiet : Standing{Trust::Disturbed, 0};
}

void Barrier::hold_open(const std::shared_ptr<Alarm>& alarm) {
  open_requests_.push_back(alarm);
  own_requests_[alarm] = Alarm::kNever;
}

void Barrier::excuse(const std::shared_ptr<Alarm>& alarm, Alarm::Time was_quiet_since, Alarm::Time quiet_since) {
  Alarm::Time& excused = own_requests_.try_emplace(alarm, start_).first->second;
  if (excused != Alarm::kNever && was_quiet_since <= excused && quiet_since != Alarm::kNever) excused = quiet_since;
}

}  // namespace wick::detail
