#include "trace/tape.h"

#include <absl/cleanup/cleanup.h>
#include <wick/error.h>

#include "ops/table.h"
#include "trace/function.h"

namespace wick::detail {

// Rules hold references to operands while they add results, so the tensors never move. Untouched pages cost nothing.
Tape::Tape() { graph.tensors.reserve(kMostTensors); }

void Tape::roll_back(const Mark& mark) {
  graph.arguments.resize(mark.arguments);
  graph.lists.resize(mark.lists);
  graph.argument_slots.resize(mark.slots);
  graph.tensors.resize(mark.tensors);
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

void Tape::prepare_to_write(const ops::Tensor& written) {
  Input& input = inputs[written.home];
  input.mirror = {};  // The writing operator has just found it equal to the program's memory.
  input.is_on_trial = false;
  inputs.for_each_on(*input.storage, [&](int32_t number) { inputs.serials()[number] = 0; });
  const Extent target = extent_of(written);
  for (const ops::TensorId id : graph.inputs)
    graph.overlaps.push_back(extent_of(graph.tensors[id]).overlaps(target) ? 1 : 0);
}

void Tape::run(Function& function) {
  const ops::Tensor* written = written_input(graph);
  if (written != nullptr) prepare_to_write(*written);
  for (const ops::TensorId id : graph.inputs) {
    ops::Tensor& input = graph.tensors[id];
    input.is_frozen = inputs.serials()[input.home] != 0;
    addresses_.push_back(inputs.data_of(input));
  }
  for (const int32_t output : graph.outputs) addresses_.push_back(pending(storages_[output]).allocate());
  if (!has_work_ || (graph.outputs.empty() && written == nullptr)) return;

  if (!inputs.are_intact([&](Role role) { function.suspect(role); })) {
    throw Error(
        "host code changed a large tensor after an operator had read it, through a pointer that wick had not heard "
        "of, so this call's results are lost. Later calls read such tensors at once. To spare this call too, ask the "
        "tensor for a mutable pointer inside the function.");
  }
  const absl::Cleanup count = [&] {
    if (written != nullptr) Alarm::count_write(*inputs[written->home].storage);
  };
  const std::span<char* const> addresses = addresses_;
  function.run(graph, inputs.origins(),
               {addresses.first(inputs.size()), addresses.subspan(inputs.size()), inputs.serials()}, float_mode,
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
    throw;
  }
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
  graph.nodes.clear();
  graph.outputs.clear();
  graph.overlaps.clear();
}

}  // namespace wick::detail
