#include "trace/tape.h"

#include <absl/cleanup/cleanup.h>
#include <wick/error.h>

#include "journal/host.h"
#include "trace/function.h"

namespace wick::detail {

// Rules hold references to operands while they add results, so the tensors never move. Untouched pages cost nothing.
Tape::Tape() {
  graph.tensors.reserve(kMostTensors);
  graph.meets_preconditions = true;
}

void Tape::roll_back(const Mark& mark) {
  graph.arguments.resize(mark.arguments);
  graph.lists.resize(mark.lists);
  graph.argument_slots.resize(mark.slots);
  graph.tensors.resize(mark.tensors);
  graph.preconditions.resize(mark.preconditions);
  graph.storage_count = static_cast<int32_t>(storages_.size());
  inputs.roll_back(mark.inputs);
}

c10::Storage Tape::add_storage(Session& session, int64_t bytes, bool is_written) {
  return storages_.emplace_back(c10::make_intrusive<PendingStorage>(session, bytes, is_written));
}

Extent Tape::extent_of(const ops::Tensor& tensor) const {
  if (tensor.is_input_data) return inputs.extent_of(tensor);
  const uintptr_t begin = tensor.offset.hint() * bytes_of(tensor.dtype);
  return {begin, begin + span_in_bytes(tensor)};
}

bool Tape::reopen(const c10::Storage& storage, Session& session) {
  PendingStorage* made = PendingStorage::if_is_one(storage.unsafeGetStorageImpl());
  reopened_.reserve(reopened_.size() + 1);
  if (made == nullptr || !made->reopen(session)) return false;
  reopened_.push_back(made);
  return true;
}

void Tape::find_alias_sets() {
  graph.alias_sets.resize(inputs.size());
  for (const ops::Tensor& write : graph.writes) {
    c10::StorageImpl& storage = *inputs[write.home].storage;
    const Extent target = extent_of(graph.tensors[graph.inputs[write.home]]);
    const auto consider = [&, set = 1 + inputs.last_on(storage)](int32_t number) {
      if (extent_of(graph.tensors[graph.inputs[number]]).overlaps(target)) graph.alias_sets[number] = set;
    };
    if (PendingStorage::if_pending(&storage) != nullptr) {  // Nobody has a pointer to make another storage from.
      inputs.for_each_on(storage, consider);
    } else {
      for (int32_t number = 0; number < inputs.size(); ++number) consider(number);
    }
  }
}

void Tape::run(Function& function) {
  if (!graph.writes.empty()) find_alias_sets();
  for (const ops::TensorId id : graph.inputs) {
    ops::Tensor& input = graph.tensors[id];
    input.is_frozen = inputs.serials()[input.home] != 0;
    addresses_.push_back(inputs.data_of(input));
    if (input.is_frozen && function.options().background) frozen_storages_.push_back(inputs[input.home].storage);
  }
  for (const int32_t output : graph.outputs) addresses_.push_back(pending(storages_[output]).allocate());
  if (!has_work_ || (graph.outputs.empty() && graph.writes.empty())) return;

  if (!inputs.are_intact([&](Role role) { function.suspect(role); })) {
    throw Error(
        "host code changed a large tensor after an operator had read it, through a pointer that wick had not heard "
        "of, so this call's results are lost. Later calls read such tensors at once. To spare this call too, ask the "
        "tensor for a mutable pointer inside the function.");
  }
  const absl::Cleanup count = [&] {
    for (const ops::Tensor& write : graph.writes) Alarm::count_write(*inputs[write.home].storage);
  };
  const HostUnlocked unlocked;
  const std::span<char* const> addresses = addresses_;
  function.executor().run(
      graph, {addresses.first(inputs.size()), addresses.subspan(inputs.size()), inputs.serials(), frozen_storages_},
      lookup_);
}

void Tape::flush(Function& function, absl::FunctionRef<void(const c10::Storage&)> on_result) {
  const absl::Cleanup empty_the_tape = [&] { clear(); };
  for (int32_t home = 0; home < std::ssize(storages_); ++home) {
    const bool is_held = storages_[home].use_count() > 1;
    if (is_held && PendingStorage::if_pending(storages_[home].unsafeGetStorageImpl()) != nullptr)
      graph.outputs.push_back(home);
  }
  try {
    run(function);
  } catch (...) {
    for (const int32_t output : graph.outputs) pending(storages_[output]).error = std::current_exception();
    for (PendingStorage* storage : reopened_) storage->error = std::current_exception();
    throw;
  }
  for (PendingStorage* storage : reopened_) storage->set_ready();
  for (const int32_t output : graph.outputs) {
    on_result(storages_[output]);
    pending(storages_[output]).set_ready();
  }
}

void Tape::clear() {
  ++epoch_;
  has_work_ = false;
  storages_.clear();
  inputs.clear();
  ranges.clear();
  roll_back({});
  addresses_.clear();
  frozen_storages_.clear();
  graph.meets_preconditions = true;
  graph.nodes.clear();
  graph.outputs.clear();
  graph.writes.clear();
  graph.alias_sets.clear();
  reopened_.clear();
}

}  // namespace wick::detail
