#include "trace/inputs.h"

#include <c10/core/impl/COW.h>
#include <c10/util/Load.h>

namespace wick::detail {
namespace {

constexpr int32_t kNoInput = -1;

bool is_same_input(const ops::Tensor& a, const ops::Tensor& b) {
  return a.dtype == b.dtype && a.offset == b.offset && a.is_wrapped_number == b.is_wrapped_number &&
         std::ranges::equal(a.sizes, b.sizes) && std::ranges::equal(a.strides, b.strides);
}

}  // namespace

char* Input::live_data() const {
  auto* start = static_cast<char*>(storage->_mutable_data_ptr_no_checks().get());
  return start == nullptr ? nullptr : start + first_byte;
}

int32_t Inputs::last_on(const c10::StorageImpl& storage) const {
  const auto last = last_on_.find(&storage);
  return last == last_on_.end() ? kNoInput : last->second;
}

ops::TensorId Inputs::find(const c10::StorageImpl& storage, const ops::Tensor& layout) const {
  // A repeated input is only one more argument, and a long search would be quadratic.
  constexpr int kMostCompared = 16;
  for (int32_t number = last_on(storage), compared = 0; number != kNoInput && compared < kMostCompared;
       number = inputs_[number].previous, ++compared) {
    const ops::TensorId id = graph_.inputs[number];
    if (!inputs_[number].is_outdated && is_same_input(graph_.tensors[id], layout)) return id;
  }
  return ops::kNoTensor;
}

ops::TensorId Inputs::add(const c10::Storage& storage, const ops::Tensor& layout, const Provenance& provenance) {
  const auto id = static_cast<ops::TensorId>(graph_.tensors.size());
  ops::Tensor& tensor = graph_.tensors.emplace_back(layout);
  tensor.is_input_data = true;
  tensor.home = size();
  graph_.inputs.push_back(id);
  int32_t& last = last_on_.try_emplace(storage.unsafeGetStorageImpl(), kNoInput).first->second;
  inputs_.push_back({.storage = storage.unsafeGetStorageImpl(),
                     .owner = provenance.is_borrowed ? c10::Storage() : storage,
                     .pin = provenance.is_borrowed ? std::optional(storage.getWeakStorageImpl()) : std::nullopt,
                     .role = provenance.role,
                     .previous = std::exchange(last, tensor.home),
                     .first_byte = layout.offset.hint() * bytes_of(layout.dtype),
                     .bytes = span_in_bytes(layout)});
  if (const int32_t previous = inputs_.back().previous; previous != kNoInput)
    inputs_.back().is_rewritten = inputs_[previous].is_rewritten;
  graph_.origins.push_back(provenance.origin);
  serials_.push_back(0);
  if (!provenance.origin.is_weight && provenance.origin.argument < 0) unexamined_bytes_ += storage.nbytes();
  return id;
}

void Inputs::roll_back(int32_t count) {
  for (; size() > count; inputs_.pop_back()) last_on_[inputs_.back().storage] = inputs_.back().previous;
  graph_.inputs.resize(count);
  graph_.origins.resize(count);
  serials_.resize(count);
}

void Inputs::clear() {
  for (Input& input : inputs_) {
    c10::Storage storage = std::move(input.owner);
    if (storage && storage.use_count() == 1 && !c10::impl::cow::has_simple_data_ptr(*input.storage))
      orphans_.push_back(std::move(storage));
  }
  inputs_.clear();
  roll_back(0);
  last_on_.erase(last_on_.begin(), last_on_.end());
  mirrors_.clear();
  samples_.clear();
  copied_bytes_ = 0;
  unexamined_bytes_ = 0;
}

void Inputs::for_each_on(const c10::StorageImpl& storage, absl::FunctionRef<void(int32_t)> visit) const {
  for (int32_t number = last_on(storage); number != kNoInput; number = inputs_[number].previous) visit(number);
}

bool Inputs::has_pending_reads(const c10::StorageImpl& storage) const {
  for (int32_t number = last_on(storage); number != kNoInput; number = inputs_[number].previous) {
    if (inputs_[number].is_read) return true;
  }
  return false;
}

void Inputs::mark_rewritten(const c10::StorageImpl& storage) {
  for (int32_t number = last_on(storage); number != kNoInput; number = inputs_[number].previous) {
    Input& input = inputs_[number];
    if (std::exchange(input.is_rewritten, true)) return;
    input.is_outdated |= static_cast<bool>(input.mirror);
    input.is_on_trial = false;
    input.last_sample = -1;
    serials_[number] = 0;
  }
}

int64_t Inputs::offset_in_input(const ops::Tensor& view) const {
  return view.offset.hint() * bytes_of(view.dtype) - inputs_[view.home].first_byte;
}

char* Inputs::data_of(const ops::Tensor& tensor) const {
  const Mirror& mirror = inputs_[tensor.home].mirror;
  return mirror ? mirror.data() + offset_in_input(tensor) : live_data_of(tensor);
}

char* Inputs::live_data_of(const ops::Tensor& tensor) const {
  char* start = inputs_[tensor.home].live_data();
  return start == nullptr ? nullptr : start + offset_in_input(tensor);
}

Extent Inputs::extent_of(const ops::Tensor& tensor) const {
  const auto begin = reinterpret_cast<uintptr_t>(live_data_of(tensor));
  return {begin, begin + span_in_bytes(tensor)};
}

Layout Inputs::slice_of(const Part& part) const {
  Layout slice = static_cast<const Layout&>(graph_.tensors[part.view]);
  slice.sizes[part.axis] = 1;
  return slice;
}

int64_t Inputs::offset_of_slice(const Part& part, int64_t which) const {
  const ops::Tensor& view = graph_.tensors[part.view];
  const ops::Tensor& index = graph_.tensors[part.index];
  int64_t place = 0;
  for (int axis = index.rank() - 1; axis >= 0; which /= index.sizes[axis--].hint())
    place += which % index.sizes[axis].hint() * index.strides[axis].hint();
  const char* element = data_of(index) + place * bytes_of(index.dtype);
  const int64_t position =
      index.dtype == Dtype::I64 ? c10::load<int64_t>(element) : int64_t{c10::load<int32_t>(element)};
  const int64_t size = view.sizes[part.axis].hint();
  const int64_t clamped = std::clamp<int64_t>(position < 0 ? position + size : position, 0, size - 1);
  return offset_in_input(view) + clamped * view.strides[part.axis].hint() * bytes_of(view.dtype);
}

int64_t Inputs::bytes_to_copy(const Part& part) const {
  const ops::Tensor& view = graph_.tensors[part.view];
  const int64_t span = span_in_bytes(view);
  if (part.index == ops::kNoTensor && view.numel().hint() * bytes_of(view.dtype) >= span) return span;
  const Stretches stretches(part.index == ops::kNoTensor ? static_cast<const Layout&>(view) : slice_of(part));
  const int64_t slices = part.index == ops::kNoTensor ? 1 : graph_.tensors[part.index].numel().hint();
  const int64_t each = std::min(span, stretches.count() * (stretches.bytes_of_each() + kPageBytes));
  return slices > span / each ? span : slices * each;
}

int64_t Inputs::sampled_bytes(int32_t number) const {
  int64_t bytes = 0;
  for (int32_t sample = inputs_[number].last_sample; sample >= 0; sample = samples_[sample].previous)
    bytes = std::min(bytes + bytes_to_copy(samples_[sample].part), inputs_[number].bytes);
  return bytes;
}

std::optional<int64_t> Inputs::add_mirror(int32_t number) {
  Input& input = inputs_[number];
  if (!input.has_shrunk()) input.mirror = mirrors_.add(input.bytes);
  if (!input.mirror) return std::nullopt;
  int64_t copied = 0;
  for (int32_t sample = input.last_sample; sample >= 0; sample = samples_[sample].previous)
    copied += copy(samples_[sample].part);
  return copied;
}

int64_t Inputs::copy(const Part& part) {
  const ops::Tensor& view = graph_.tensors[part.view];
  Input& input = inputs_[view.home];
  const char* source = input.live_data();
  if (input.mirror.is_whole() || input.bytes <= kPageBytes) return input.mirror.fill(source, 0, input.bytes);
  int64_t copied = 0;
  const auto fill = [&](int64_t begin, int64_t end) { copied += input.mirror.fill(source, begin, end); };
  if (part.index == ops::kNoTensor) {
    Stretches(view).for_each(offset_in_input(view), fill);
    return copied;
  }
  const Stretches stretches(slice_of(part));
  const int64_t slices = graph_.tensors[part.index].numel().hint();
  for (int64_t which = 0; which < slices && !input.mirror.is_whole(); ++which)
    stretches.for_each(offset_of_slice(part, which), fill);
  return copied;
}

bool Inputs::matches_mirror(const ops::Tensor& view) const {
  const Input& input = inputs_[view.home];
  if (input.has_shrunk()) return false;
  if (view.is_empty()) return true;
  const char* source = input.live_data();
  const int64_t start = offset_in_input(view);
  if (input.bytes <= kPageBytes) return input.mirror.matches(source, start, start + span_in_bytes(view));
  bool is_same = true;
  Stretches(view).for_each(
      start, [&](int64_t begin, int64_t end) { is_same = is_same && input.mirror.matches(source, begin, end); });
  return is_same;
}

bool Inputs::matches_mirror(int32_t number) const {
  const Input& input = inputs_[number];
  return !input.has_shrunk() && input.mirror.matches(input.live_data(), 0, input.bytes);
}

size_t Inputs::digest_of(const Part& part) const {
  const ops::Tensor& view = graph_.tensors[part.view];
  if (part.index == ops::kNoTensor) return sample_of(view, data_of(view));
  const char* start = data_of(view) - offset_in_input(view);
  return sample_of(slice_of(part), start + offset_of_slice(part, 0));
}

void Inputs::take_sample(const Part& part) {
  int32_t& last = inputs_[graph_.tensors[part.view].home].last_sample;
  samples_.push_back({part, digest_of(part), std::exchange(last, static_cast<int32_t>(samples_.size()))});
}

bool Inputs::are_intact(absl::FunctionRef<void(Role)> on_unheard_write) const {
  for (int32_t number = 0; number < size(); ++number) {
    const Input& input = inputs_[number];
    const bool is_lost = input.is_read && !input.mirror && input.has_shrunk();
    if (is_lost || (input.is_on_trial && !matches_mirror(number))) on_unheard_write(input.role);
    if (is_lost) return false;
  }
  return std::ranges::all_of(samples_, [&](const Sample& sample) {
    if (digest_of(sample.part) == sample.digest) return true;
    on_unheard_write(inputs_[graph_.tensors[sample.part.view].home].role);
    return false;
  });
}

size_t Inputs::count_hoard() {
  unexamined_bytes_ = 0;
  size_t hoarded = copied_bytes_;
  for (const auto& [storage, last] : last_on_) {
    if (last == kNoInput || inputs_[last].is_borrowed()) continue;
    size_t references = 0;
    for_each_on(*storage, [&](int32_t /*number*/) { ++references; });
    if (inputs_[last].owner.use_count() == references) hoarded += storage->nbytes();
  }
  return hoarded;
}

}  // namespace wick::detail
