#pragma once

#include <absl/synchronization/mutex.h>
#include <wick/detail/host.h>

#include <atomic>

namespace wick::detail {

inline constinit std::atomic<const Host*> the_host = nullptr;

/// Lets the host's other threads run for its lifetime.
class HostUnlocked {
 public:
  HostUnlocked()
      : host_(the_host.load(std::memory_order_acquire)), state_(host_ != nullptr ? host_->unlock() : nullptr) {}
  HostUnlocked(const HostUnlocked&) = delete;
  HostUnlocked& operator=(const HostUnlocked&) = delete;
  ~HostUnlocked() {
    if (state_ != nullptr) host_->relock(state_);
  }

 private:
  const Host* host_;
  void* state_;
};

/// Its owner may need the host's lock, if only to release a tensor. So nobody waits for it while holding that.
class YieldingMutex {
 public:
  void lock() {
    if (mutex_.TryLock()) [[likely]]
      return;
    const HostUnlocked unlocked;
    mutex_.Lock();
  }
  void unlock() { mutex_.Unlock(); }

 private:
  absl::Mutex mutex_;
};

}  // namespace wick::detail
