// How wick hears that a storage may be written: LibTorch calls the storage's materializer before it hands out a mutable
// pointer. A storage has one materializer for the whole process, and LibTorch clears it after the callback has
// returned, outside any lock of wick's. So an alarm that went off is armed again only once that clearing has been seen.
#pragma once

#include <ATen/core/TensorBody.h>
#include <absl/container/inlined_vector.h>

#include <atomic>
#include <memory>

namespace wick::detail {

class Alarm;

inline c10::StorageImpl* storage_of(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->unsafe_storage().unsafeGetStorageImpl();
}

/// A call that has deferred reads. Any thread may tell it these.
class Listener {
 public:
  /// Some thread is about to write a storage, or to get a pointer with which it can.
  virtual void before_write(c10::StorageImpl& storage) = 0;
  /// As in Barrier.
  virtual void hold_open(const std::shared_ptr<Alarm>& alarm) = 0;
  virtual void excuse(const std::shared_ptr<Alarm>& alarm, uint64_t was_quiet_since, uint64_t quiet_since) = 0;

  /// The call that this thread is in, even inside wick::eager.
  static inline constinit thread_local Listener* innermost = nullptr;

 protected:
  ~Listener() = default;
};

class Alarm : public std::enable_shared_from_this<Alarm> {
 public:
  /// Advances whenever an alarm that went off is armed again.
  using Time = uint64_t;
  static constexpr Time kNever = UINT64_MAX;

  explicit Alarm(const c10::Storage& storage)
      : storage_(*storage.unsafeGetStorageImpl()), pin_(storage.getWeakStorageImpl()) {}

  /// Arms a storage, and has `listener` told of each request until it leaves. A lasting alarm stays armed without
  /// listeners, so that it also hears of pointers that are taken between calls.
  static std::shared_ptr<Alarm> set(const c10::Storage& storage, Listener* listener, bool lasts);
  void leave(Listener& listener);

  /// Arms the lasting alarms that went off between calls, and returns the time after that.
  static Time rearm_lasting();

  /// For a recorded operator, which needs no pointer from LibTorch. The writer must not hold its session's mutex.
  static void announce_write(c10::StorageImpl& storage, const Listener& writer);
  static void count_write(c10::StorageImpl& storage);
  /// Frees the materializer for copy-on-write. Call it inside a KernelScope for this storage.
  static void step_aside(c10::StorageImpl& storage);

  /// Since when no pointer can have been handed out unheard. Arms it again if it can.
  Time quiet_since();
  /// Ends a request that a traced call or a kernel has held open. Returns quiet_since().
  Time close_request();
  /// Whether a pointer was taken so lately that the host may still use it. Ask once for each call.
  bool take_doubt();
  void add_doubt() { doubts_.store(kDoubtedCalls, std::memory_order_relaxed); }
  /// Requests and writes so far. Most requests change nothing.
  [[nodiscard]] uint64_t events() const { return events_.load(std::memory_order_acquire); }
  [[nodiscard]] bool is_expired() const { return pin_.expired(); }

 private:
  friend class KernelScope;
  using Listeners = absl::InlinedVector<Listener*, 2>;
  static constexpr int kDoubtedCalls = 2;

  static void go_off(c10::StorageImpl* storage);
  static void tell(const Listeners& listeners, c10::StorageImpl& storage, const Listener* except);
  // These need the lock of the storage's shard.
  void arm();
  void disturb();
  [[nodiscard]] bool awaits_clearing() const;
  /// The last step of a request. One clearing at most is then due, and the materializer is set until it has happened,
  /// so that no late one can undo an arming.
  void announce_clearing();

  c10::StorageImpl& storage_;
  c10::weak_intrusive_ptr<c10::StorageImpl> pin_;  // Keeps the address from being reused, but not the data alive.
  Listeners listeners_;
  bool lasts_ = false;
  bool is_armed_ = false;
  bool is_clearing_due_ = false;
  int open_requests_ = 0;
  std::atomic<Time> quiet_since_ = 0;
  std::atomic<uint64_t> events_ = 0;
  std::atomic<int> doubts_ = 0;
  std::atomic<int> refreshes_ = 0;
  std::atomic<bool> is_in_use_ = true;  // Whether a call has read it since it last went off.
};

/// Marks the time in which this thread runs an operator in LibTorch. Kernels ask for mutable pointers even to read, and
/// keep none, so the operands' alarms are armed again afterwards.
class KernelScope {
 public:
  /// `listener` may be null.
  KernelScope(Listener* listener, c10::ArrayRef<at::Tensor> operands, bool may_write)
      : listener_(listener), operands_(operands), may_write_(may_write), outer_(std::exchange(current_, this)) {}
  KernelScope(const KernelScope&) = delete;
  KernelScope& operator=(const KernelScope&) = delete;
  ~KernelScope();

 private:
  friend class Alarm;
  struct Request {
    std::shared_ptr<Alarm> alarm;
    Alarm::Time was_quiet_since;
  };

  [[nodiscard]] bool has_operand_on(const c10::StorageImpl& storage) const;
  /// Then nobody may write any of it meanwhile, in eager either, and nobody needs to hear of the request.
  [[nodiscard]] bool only_reads_all_of(const c10::StorageImpl& storage) const;

  static inline constinit thread_local KernelScope* current_ = nullptr;

  Listener* listener_;
  c10::ArrayRef<at::Tensor> operands_;
  bool may_write_;
  KernelScope* outer_;
  absl::InlinedVector<Request, 2> requests_;
};

}  // namespace wick::detail
