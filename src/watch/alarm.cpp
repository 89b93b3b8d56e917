#include "watch/alarm.h"

#include <absl/base/no_destructor.h>
#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <c10/core/impl/COW.h>

#include <thread>

#include "journal/call_site.h"

namespace wick::detail {
namespace {

struct alignas(64) AlarmShard {
  absl::Mutex mutex;
  absl::flat_hash_map<const c10::StorageImpl*, std::shared_ptr<Alarm>> alarms;
  size_t size_to_prune_at = 0;

  [[nodiscard]] Alarm* find(const c10::StorageImpl& storage) const {
    const auto found = alarms.find(&storage);
    return found == alarms.end() ? nullptr : found->second.get();
  }

  Alarm& find_or_add(c10::StorageImpl& storage) {
    if (Alarm* known = find(storage)) return *known;
    prune();
    const c10::Storage owner(c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(&storage));
    return *alarms.emplace(&storage, std::make_shared<Alarm>(owner)).first->second;
  }

  void prune() {
    constexpr size_t kSlack = 8;
    if (alarms.size() < size_to_prune_at) return;
    absl::erase_if(alarms, [](const auto& entry) { return entry.second->is_expired(); });
    size_to_prune_at = 2 * alarms.size() + kSlack;
  }
};

AlarmShard& shard_of(const c10::StorageImpl& storage) {
  static absl::NoDestructor<std::array<AlarmShard, 256>> shards;
  return (*shards)[absl::HashOf(&storage, 0) % shards->size()];
}

/// Lasting alarms that untraced code has set off. The mutex comes after any other.
struct SilencedAlarms {
  absl::Mutex mutex;
  std::vector<std::shared_ptr<Alarm>> alarms;
};

SilencedAlarms& silenced() {
  static absl::NoDestructor<SilencedAlarms> all;
  return *all;
}

bool take_one(std::atomic<int>& count) {
  return count.load(std::memory_order_relaxed) > 0 && count.fetch_sub(1, std::memory_order_relaxed) > 0;
}

constinit std::atomic<bool> are_any_silenced = false;
constinit std::atomic<Alarm::Time> alarm_clock = 0;

}  // namespace

void Alarm::disturb() {
  is_armed_ = false;
  quiet_since_.store(kNever, std::memory_order_release);
  events_.fetch_add(1, std::memory_order_release);
}

void Alarm::arm() {
  if (is_armed_ && !storage_.has_materializer()) {  // Other code has taken it away.
    disturb();
    add_doubt();
  }
  if (is_armed_ || open_requests_ > 0) return;
  if (storage_.has_materializer()) {  // LibTorch has yet to clear it, or it now serves copy-on-write.
    if (quiet_since_ != kNever) disturb();
    return;
  }
  storage_.set_materializer(go_off);
  is_armed_ = true;
  is_clearing_due_ = false;
  if (quiet_since_ == kNever) quiet_since_.store(++alarm_clock, std::memory_order_release);
  if (events_ > 0) refreshes_ = kDoubtedCalls;
}

std::shared_ptr<Alarm> Alarm::set(const c10::Storage& storage, Listener* listener, bool lasts) {
  AlarmShard& shard = shard_of(*storage.unsafeGetStorageImpl());
  const absl::MutexLock lock(&shard.mutex);
  Alarm& alarm = shard.find_or_add(*storage.unsafeGetStorageImpl());
  if (listener != nullptr) alarm.listeners_.push_back(listener);
  alarm.lasts_ |= lasts;
  alarm.arm();
  return alarm.shared_from_this();
}

bool Alarm::awaits_clearing() const {
  return is_clearing_due_ && storage_.has_materializer() && !c10::impl::cow::is_cow_data_ptr(storage_.data_ptr());
}

void Alarm::announce_clearing() {
  while (awaits_clearing()) std::this_thread::yield();  // The other thread is a few instructions from it.
  if (!storage_.has_materializer()) storage_.set_materializer(go_off);
  is_clearing_due_ = true;
}

void Alarm::leave(Listener& listener) {
  AlarmShard& shard = shard_of(storage_);
  const absl::MutexLock lock(&shard.mutex);
  listeners_.erase(std::ranges::find(listeners_, &listener));
  if (lasts_ || !listeners_.empty() || open_requests_ > 0 || awaits_clearing()) return;
  if (std::exchange(is_armed_, false)) storage_.clear_materializer();
  shard.alarms.erase(&storage_);
}

Alarm::Time Alarm::rearm_lasting() {
  if (are_any_silenced.load(std::memory_order_acquire)) [[unlikely]] {
    std::vector<std::shared_ptr<Alarm>> alarms;
    {
      const absl::MutexLock lock(&silenced().mutex);
      alarms.swap(silenced().alarms);
      are_any_silenced = false;
    }
    for (const std::shared_ptr<Alarm>& alarm : alarms) alarm->quiet_since();
  }
  return alarm_clock.load(std::memory_order_acquire);
}

Alarm::Time Alarm::quiet_since() {
  const Time time = quiet_since_.load(std::memory_order_acquire);
  if (time != kNever && storage_.has_materializer()) [[likely]]
    return time;
  const absl::MutexLock lock(&shard_of(storage_).mutex);
  arm();
  return quiet_since_;
}

Alarm::Time Alarm::close_request() {
  AlarmShard& shard = shard_of(storage_);
  const absl::MutexLock lock(&shard.mutex);
  --open_requests_;
  if (lasts_ || !listeners_.empty()) {
    arm();
  } else if (open_requests_ == 0 && !awaits_clearing()) {
    shard.alarms.erase(&storage_);
  }
  return quiet_since_;
}

bool Alarm::take_doubt() {
  // Threads that share a model write nothing here while all is quiet.
  if (!is_in_use_.load(std::memory_order_relaxed)) is_in_use_.store(true, std::memory_order_relaxed);
  // LibTorch clears a materializer and then a flag that goes with it, which may undo an arming in between. This call
  // does nothing else to a storage that can be read.
  if (take_one(refreshes_)) {
    const absl::MutexLock lock(&shard_of(storage_).mutex);
    storage_.clear_data_ptr_access_error_msg_();
  }
  return take_one(doubts_);
}

void Alarm::tell(const Listeners& listeners, c10::StorageImpl& storage, const Listener* except) {
  std::exception_ptr error;
  for (Listener* listener : listeners) {
    try {
      if (listener != except) listener->before_write(storage);
    } catch (...) {
      error = std::current_exception();  // The other sessions must hear of it all the same.
    }
  }
  if (error) std::rethrow_exception(error);
}

// The materializer stays set until this returns, so a second thread that asks for a pointer waits for the readers too.
void Alarm::go_off(c10::StorageImpl* storage) {
  KernelScope* kernel = KernelScope::current_;
  if (kernel != nullptr && !kernel->has_operand_on(*storage)) kernel = nullptr;
  Listener* caller = kernel == nullptr ? Listener::innermost : nullptr;
  std::shared_ptr<Alarm> alarm;
  Listeners listeners;
  bool may_keep_pointer = false;
  AlarmShard& shard = shard_of(*storage);
  {
    const absl::MutexLock lock(&shard.mutex);
    alarm = shard.find_or_add(*storage).shared_from_this();  // Its last listener may have just left.
    if (kernel != nullptr) kernel->requests_.push_back({alarm, alarm->quiet_since_});
    if (kernel != nullptr || caller != nullptr) ++alarm->open_requests_;
    alarm->is_armed_ = false;
    if (kernel != nullptr && kernel->only_reads_all_of(*storage)) return alarm->announce_clearing();
    ++alarm->open_requests_;
    alarm->disturb();
    may_keep_pointer = kernel == nullptr && alarm->lasts_;
    listeners = alarm->listeners_;
    if (kernel == nullptr && caller == nullptr && alarm->lasts_ && alarm->is_in_use_.exchange(false)) {
      const absl::MutexLock list_lock(&silenced().mutex);
      silenced().alarms.push_back(alarm);
      are_any_silenced = true;
    }
  }
  const absl::Cleanup finish = [&, exceptions = std::uncaught_exceptions()] {
    const absl::MutexLock lock(&shard.mutex);
    --alarm->open_requests_;
    if (std::uncaught_exceptions() == exceptions) alarm->announce_clearing();
  };
  if (may_keep_pointer && !is_deep_in_libtorch()) alarm->add_doubt();  // Eager's own kernels keep none.
  if (caller != nullptr) caller->hold_open(alarm);
  tell(listeners, *storage, nullptr);
}

void Alarm::announce_write(c10::StorageImpl& storage, const Listener& writer) {
  if (!storage.has_materializer()) return;
  Listeners listeners;
  bool is_ours = false;
  {
    AlarmShard& shard = shard_of(storage);
    const absl::MutexLock lock(&shard.mutex);
    if (const Alarm* alarm = shard.find(storage)) {
      listeners = alarm->listeners_;
      is_ours = alarm->is_armed_;
    }
  }
  tell(listeners, storage, &writer);
  if (!is_ours) storage.mutable_data();  // Copy-on-write makes its copy.
}

void Alarm::count_write(c10::StorageImpl& storage) {
  if (!storage.has_materializer()) return;
  AlarmShard& shard = shard_of(storage);
  const absl::MutexLock lock(&shard.mutex);
  if (Alarm* alarm = shard.find(storage)) alarm->events_.fetch_add(1, std::memory_order_release);
}

void Alarm::step_aside(c10::StorageImpl& storage) {
  if (storage.has_materializer() && !c10::impl::cow::is_cow_data_ptr(storage.data_ptr())) storage.mutable_data();
}

KernelScope::~KernelScope() {
  current_ = outer_;
  for (const auto& [alarm, was_quiet_since] : requests_) {
    const Alarm::Time quiet_since = alarm->close_request();
    if (listener_ != nullptr && quiet_since != was_quiet_since) listener_->excuse(alarm, was_quiet_since, quiet_since);
  }
}

bool KernelScope::has_operand_on(const c10::StorageImpl& storage) const {
  return std::ranges::any_of(operands_, [&](const at::Tensor& operand) { return storage_of(operand) == &storage; });
}

bool KernelScope::only_reads_all_of(const c10::StorageImpl& storage) const {
  return !may_write_ && std::ranges::any_of(operands_, [&](const at::Tensor& operand) {
    return storage_of(operand) == &storage && operand.layout() == at::kStrided && !operand.is_nested() &&
           operand.is_non_overlapping_and_dense() && operand.nbytes() == storage.nbytes();
  });
}

}  // namespace wick::detail
