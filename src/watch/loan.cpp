#include "watch/loan.h"

#include <absl/base/no_destructor.h>
#include <absl/container/flat_hash_set.h>
#include <absl/synchronization/mutex.h>

namespace wick::detail {

struct Loan::State {
  absl::flat_hash_set<const c10::StorageImpl*> storages;
  absl::Mutex reading;
  std::atomic<bool> is_spoiled = false;
};

/// It listens for all loans and is never destroyed, since an alarm may still call a listener that has left.
class Loan::Registry final : public Listener {
 public:
  static Registry& get() {
    static absl::NoDestructor<Registry> registry;
    return *registry;
  }

  void add(const std::shared_ptr<State>& loan) {
    const absl::MutexLock lock(&mutex_);
    std::erase_if(loans_, std::mem_fn(&std::weak_ptr<State>::expired));
    loans_.push_back(loan);
  }

  void before_write(c10::StorageImpl& storage) override {
    for (const std::weak_ptr<State>& known : loans()) {
      const std::shared_ptr<State> loan = known.lock();
      if (loan == nullptr || !loan->storages.contains(&storage)) continue;
      const absl::MutexLock lock(&loan->reading);
      loan->is_spoiled = true;
    }
  }
  // Only the call that a thread is in hears these.
  void hold_open(const std::shared_ptr<Alarm>& /*alarm*/) override {}
  void excuse(const std::shared_ptr<Alarm>& /*alarm*/, uint64_t /*was_quiet_since*/, uint64_t /*since*/) override {}

 private:
  std::vector<std::weak_ptr<State>> loans() {
    const absl::MutexLock lock(&mutex_);
    return loans_;
  }

  absl::Mutex mutex_;
  std::vector<std::weak_ptr<State>> loans_;
};

Loan::Loan(std::span<c10::StorageImpl* const> storages) : state_(std::make_shared<State>()) {
  for (c10::StorageImpl* storage : storages) {
    if (state_->storages.insert(storage).second)
      storages_.emplace_back(c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(storage));
  }
  state_->is_spoiled = !can_keep(storages);
  alarms_.reserve(storages_.size());
  Registry::get().add(state_);
  for (const c10::Storage& storage : storages_) {
    alarms_.push_back(Alarm::set(storage, &Registry::get(), false));
    if (alarms_.back()->quiet_since() == Alarm::kNever) state_->is_spoiled = true;
  }
}

bool Loan::can_keep(std::span<c10::StorageImpl* const> storages) {
  return std::ranges::all_of(storages, [](c10::StorageImpl* storage) {
    const c10::DataPtr& memory = storage->_mutable_data_ptr_no_checks();
    return memory.get_context() != nullptr || !memory;
  });
}

Loan::~Loan() {
  for (const std::shared_ptr<Alarm>& alarm : alarms_) alarm->leave(Registry::get());
}

void Loan::use(absl::FunctionRef<void()> read) const {
  const absl::MutexLock lock(&state_->reading);
  if (!state_->is_spoiled) read();
}

}  // namespace wick::detail
