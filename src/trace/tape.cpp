#include "trace/tape.h"

#include <absl/cleanup/cleanup.h>
#include <c10/core/impl/COW.h>
#include <wick/error.h>

#include "ops/table.h"
#include "trace/function.h"

namespace wick::detail {
namespace {

constexpr int32_t kNoInput = -1;

bool is_same_input(const ops::Tensor& a, const ops::Tensor& b) {
  return a.dtype == b.dtype && a.offset == b.offset && a.is_wrapped_number == b.is_wrapped_number &&
         std::ranges::equal(a.sizes, b.sizes) && std::ranges::equal(a.strides, b.strides);
}

}  // namespace

// Rules hold references to operands while they add results, so the tensors never move. Untouched pages cost nothing.
Tape::Tape() { graph.tensors.reserve(kMostTensors); }

void Tape::roll_back(const Mark& mark) {
  graph.arguments.resize(mark.arguments);
  graph.lists.resize(mark.lists);
  graph.argument_slots.resize(mark.slots);
  graph.tensors.resize(mark.tensors);
  graph.storage_count = static_cast<int32_t>(storages_.size());
  for (; inputs_.size() > mark.inputs; inputs_.pop_back()) {
    last_input_on_[inputs_.back().storage.unsafeGetStorageImpl()] = inputs_.back().previous;
  }
  graph.inputs.resize(mark.inputs);
  origins_.resize(mark.inputs);
}

ops::TensorId Tape::add_input(const c10::Storage& storage, const ops::Tensor& layout, bool can_defer,
                              InputOrigin origin) {
  // A repeated input is only one more argument, and a long search would be quadratic.
  constexpr int kMostCompared = 16;
  int32_t& last = last_input_on_.try_emplace(storage.unsafeGetStorageImpl(), kNoInput).first->second;
  for (int32_t number = last, compared = 0; number != kNoInput && compared < kMostCompared;
       number = inputs_[number].previous, ++compared) {
    if (is_same_input(graph.tensors[graph.inputs[number]], layout)) return graph.inputs[number];
  }
  const auto id = static_cast<ops::TensorId>(graph.tensors.size());
  ops::Tensor& tensor = graph.tensors.emplace_back(layout);
  tensor.is_input_data = true;
  tensor.home = static_cast<int32_t>(inputs_.size());
  inputs_.push_back({storage, std::exchange(last, tensor.home), can_defer});
  origins_.push_back(origin);
  if (!origin.is_weight && origin.argument < 0) unexamined_bytes_ += storage.nbytes();
  graph.inputs.push_back(id);
  return id;
}

void Tape::use(const ops::Tensor& tensor, bool takes_checksum) {
  if (!tensor.is_input_data) {
    pending(storages_[tensor.home]).is_used = true;
  } else if (!std::exchange(inputs_[tensor.home].is_read, true) && takes_checksum) {
    inputs_[tensor.home].checksum = checksum_of(graph.tensors[graph.inputs[tensor.home]]);
  }
}

c10::Storage Tape::add_storage(Session& session, int64_t bytes, bool is_written) {
  return storages_.emplace_back(c10::make_intrusive<PendingStorage>(session, bytes, is_written));
}

char* Tape::data_of(const ops::Tensor& tensor) const {
  auto* start =
      static_cast<char*>(inputs_[tensor.home].storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks().get());
  return start == nullptr ? nullptr : start + tensor.offset.hint() * bytes_of(tensor.dtype);
}

Extent Tape::extent_of(const ops::Tensor& tensor) const {
  const int64_t offset = tensor.offset.hint() * bytes_of(tensor.dtype);
  const uintptr_t begin = tensor.is_input_data ? reinterpret_cast<uintptr_t>(data_of(tensor)) : offset;
  return {begin, tensor.is_empty() ? begin : begin + tensor.end_byte().hint() - offset};
}

int32_t Tape::last_input_on(const c10::StorageImpl& storage) const {
  const auto last = last_input_on_.find(&storage);
  return last == last_input_on_.end() ? kNoInput : last->second;
}

bool Tape::has_pending_reads(const c10::StorageImpl& storage) const {
  for (int32_t number = last_input_on(storage); number != kNoInput; number = inputs_[number].previous) {
    if (inputs_[number].is_read) return true;
  }
  return false;
}

void Tape::stop_deferring(const c10::StorageImpl& storage) {
  for (int32_t number = last_input_on(storage); number != kNoInput; number = inputs_[number].previous) {
    inputs_[number].can_defer = false;
  }
}

bool Tape::hoards_memory() {
  unexamined_bytes_ = 0;
  size_t hoarded = 0;
  for (const auto& [storage, last] : last_input_on_) {
    size_t references = 0;
    for (int32_t number = last; number != kNoInput; number = inputs_[number].previous) ++references;
    if (references > 0 && inputs_[last].storage.use_count() == references) hoarded += storage->nbytes();
  }
  return hoarded >= kMostHoardedBytes;
}

size_t Tape::checksum_of(const ops::Tensor& tensor) const {
  const Extent extent = extent_of(tensor);
  return absl::HashOf(std::string_view(data_of(tensor), extent.end - extent.begin));
}

void Tape::check_inputs_unchanged() const {
  for (size_t number = 0; number < inputs_.size(); ++number) {
    if (!inputs_[number].is_read || inputs_[number].checksum == checksum_of(graph.tensors[graph.inputs[number]]))
      continue;
    throw VerifyError(
        "a tensor changed between an operator that reads it and the run of that operator's graph. Host code wrote "
        "through a raw pointer into a parameter, or through one taken before wick saw the tensor. Put that code in "
        "wick::eager.");
  }
}

void Tape::mark_frozen_inputs(FrozenWeights& weights) {
  sightings_.clear();
  for (size_t number = 0; number < inputs_.size(); ++number) {
    const InputOrigin& origin = origins_[number];
    sightings_.push_back({origin.is_weight ? &inputs_[number].storage : nullptr, origin.version});
  }
  serials_.resize(inputs_.size());
  weights.identify(sightings_, serials_);
  for (size_t number = 0; number < inputs_.size(); ++number)
    graph.tensors[graph.inputs[number]].is_frozen = serials_[number] != 0;
}

void Tape::run(Function& function) {
  for (const ops::TensorId input : graph.inputs) addresses_.push_back(data_of(graph.tensors[input]));
  for (const int32_t output : graph.outputs) addresses_.push_back(pending(storages_[output]).allocate());
  if (!has_work_) return;
  FrozenWeights* weights = function.frozen_weights();
  if (const ops::Tensor* written = written_input(graph)) {
    const c10::Storage& storage = inputs_[written->home].storage;
    FrozenWeights::thaw_everywhere(storage);
    // This graph may be the first to see the weight, and must not freeze it.
    if (weights != nullptr && origins_[written->home].is_weight) weights->thaw(storage, true);
    const Extent target = extent_of(*written);
    for (const ops::TensorId input : graph.inputs)
      graph.overlaps.push_back(extent_of(graph.tensors[input]).overlaps(target) ? 1 : 0);
  }
  if (weights != nullptr) mark_frozen_inputs(*weights);
  if (function.options().verify) check_inputs_unchanged();
  const std::span<char* const> addresses = addresses_;
  function.run(graph, origins_, {addresses.first(inputs_.size()), addresses.subspan(inputs_.size()), serials_},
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
  unexamined_bytes_ = 0;
  storages_.clear();
  for (Input& input : inputs_) {
    c10::Storage storage = std::move(input.storage);
    if (storage.use_count() == 1 && !c10::impl::cow::has_simple_data_ptr(*storage.unsafeGetStorageImpl()))
      borrowed_.push_back(std::move(storage));
  }
  inputs_.clear();
  roll_back({});
  last_input_on_.erase(last_input_on_.begin(), last_input_on_.end());
  addresses_.clear();
  graph.nodes.clear();
  graph.outputs.clear();
  graph.overlaps.clear();
}

}  // namespace wick::detail
