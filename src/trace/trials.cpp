#include "trace/trials.h"

namespace wick::detail {

void Trials::prolong(Inputs& inputs, Barrier& barrier) {
  for (int32_t number = 0; number < inputs.size(); ++number) {
    const Input& input = inputs[number];
    if (!input.is_on_trial || input.has_shrunk()) continue;
    const auto [trust, events] = barrier.examine(input.owner, input.role);
    if (trust >= Trust::Disturbed) continue;
    trials_.push_back({input.owner.getWeakStorageImpl(), input.role, events, input.live_data(), input.mirror,
                       input.mirror.digest(input.live_data())});
  }
}

void Trials::conclude(Barrier& barrier, absl::FunctionRef<void(Role)> on_unheard_write) {
  for (const Trial& trial : std::exchange(trials_, {})) {
    const c10::Storage storage(trial.storage.lock());
    if (!storage) continue;
    const auto [trust, events] = barrier.examine(storage, trial.role);
    const auto* start = static_cast<const char*>(storage.data());
    const bool is_in_place = start <= trial.data && trial.data + trial.parts.bytes() <= start + storage.nbytes();
    if (trust < Trust::Disturbed && events == trial.events && is_in_place &&
        trial.parts.digest(trial.data) != trial.digest) {
      on_unheard_write(trial.role);
    }
  }
}

}  // namespace wick::detail
