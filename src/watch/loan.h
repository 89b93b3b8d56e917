#pragma once

#include <absl/functional/function_ref.h>

#include "watch/alarm.h"

namespace wick::detail {

/// Lets another thread read frozen weights after the call that saw them has returned. It keeps them alive, and hears
/// of whoever is about to write one.
class Loan {
 public:
  explicit Loan(std::span<c10::StorageImpl* const> storages);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

  /// False if a storage does not own its memory, whose owner may then free it unheard.
  static bool can_keep(std::span<c10::StorageImpl* const> storages);

  /// Does nothing if a weight may have changed since. Otherwise any writer waits until `read` has returned.
  void use(absl::FunctionRef<void()> read) const;

 private:
  struct State;
  class Registry;

  std::shared_ptr<State> state_;
  std::vector<c10::Storage> storages_;
  std::vector<std::shared_ptr<Alarm>> alarms_;
};

}  // namespace wick::detail
