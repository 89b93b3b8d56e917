#include "model/segment.h"

#include <c10/core/CPUAllocator.h>

#include "model/leaves.h"
#include "reference/plain_tensors.h"
#include "runtime/heap_bytes.h"
#include "trace/view_tracking.h"

namespace wick::detail {

int64_t Segment::bytes() const {
  constexpr int64_t kBytesOfScalar = 256;
  const int64_t undoing = shortcut.undoing ? 2 * heap_bytes(shortcut.undoing->writes) : 0;
  return int64_t{sizeof(Segment)} + undoing + heap_bytes(shortcut.values) + heap_bytes(addresses) +
         heap_bytes(serials) + kBytesOfScalar * std::ssize(scalars) + heap_bytes(inputs) + heap_bytes(fallbacks) +
         heap_bytes(memories) + heap_bytes(results) + heap_bytes(assignments) + heap_bytes(dying);
}

SegmentRun::SegmentRun(const Segment& segment, const Signature& signature)
    : segment_(segment), tensors_(signature.tensors()), addresses_(segment.addresses.size() + segment.output_count) {
  char** next = std::ranges::copy(segment.addresses, addresses_.begin()).out;
  for (const Segment::Input& input : segment.inputs) {
    // Traced calls that have deferred a read of it hear of this, and copy-on-write makes its copy.
    if (input.is_written) tensors_[input.tensor].tensor.storage().mutable_data();
  }
  for (const Segment::Input& input : segment.inputs) {
    const auto* data = static_cast<const char*>(tensors_[input.tensor].tensor.const_data_ptr());
    addresses_[input.number] = const_cast<char*>(data) + input.first_byte;
  }
  for (const Segment::Memory& memory : segment.memories) {
    const bool is_shared = memory.constant && !memory.is_copied;
    const c10::Storage& storage = storages_.emplace_back(is_shared ? memory.constant : allocate(memory.bytes));
    if (memory.is_copied && memory.bytes > 0) std::memcpy(storage.mutable_data(), memory.constant.data(), memory.bytes);
    if (!memory.constant) *next++ = static_cast<char*>(storage.mutable_data());
  }
}

GraphMemory SegmentRun::memory(CallLog& calls) const {
  const std::span<char* const> all(addresses_.data(), addresses_.size());
  return {.inputs = all.first(segment_.addresses.size()),
          .outputs = all.last(segment_.output_count),
          .serials = segment_.serials,
          .calls = &calls};
}

std::vector<Segment::Overlap> SegmentRun::find_overlaps() const {
  std::vector<Segment::Overlap> overlaps;
  for (const Segment::Input& written : segment_.inputs) {
    if (!written.is_written) continue;
    for (const Segment::Input& other : segment_.inputs) {
      const int64_t distance =
          reinterpret_cast<intptr_t>(addresses_[other.number]) - reinterpret_cast<intptr_t>(addresses_[written.number]);
      if (&other != &written && distance < written.bytes && -distance < other.bytes)
        overlaps.push_back({written.number, other.number, distance});
    }
  }
  return overlaps;
}

at::Tensor SegmentRun::make(const Segment::Result& result) const {
  using Source = Segment::Result::Source;
  if (result.source == Source::Undefined) return {};
  if (result.source == Source::Read) return tensors_[result.index].tensor;
  int64_t offset = result.offset;
  const at::Tensor* base = result.source == Source::ViewOfRead ? &tensors_[result.index].tensor : nullptr;
  if (base != nullptr && base->scalar_type() == result.dtype)
    return base->as_strided(result.sizes, result.strides, base->storage_offset() + offset);
  if (base != nullptr) {
    const auto element_bytes = static_cast<int64_t>(c10::elementSize(result.dtype));
    const int64_t first_byte = base->storage_offset() * base->element_size();
    TORCH_CHECK(first_byte % element_bytes == 0, "a tensor starts in the middle of an element of its new dtype");
    offset += first_byte / element_bytes;
  }
  auto tensor =
      c10::make_intrusive<c10::TensorImpl>(c10::Storage(base != nullptr ? base->storage() : storages_[result.index]),
                                           c10::DispatchKey::CPU, c10::scalarTypeToTypeMeta(result.dtype));
  tensor->set_sizes_and_strides(result.sizes, result.strides, offset);
  if (result.is_wrapped_number) tensor->set_wrapped_number(true);
  return at::Tensor(std::move(tensor));
}

void SegmentRun::assign(Frame& frame) const {
  for (const Segment::Input& input : segment_.inputs) {
    if (input.is_written) count_write(tensors_[input.tensor].tensor);
  }
  absl::InlinedVector<at::Tensor, 4> made;
  const auto next_result = [&](const c10::IValue& leaf) -> c10::IValue {
    if (!leaf.isTensor()) return leaf;
    const Segment::Result& result = segment_.results[made.size()];
    at::Tensor tensor = result.source == Segment::Result::Source::Earlier ? made[result.index] : make(result);
    return made.emplace_back(std::move(tensor));
  };
  for (const Ref value : segment_.dying) frame.value(value) = c10::IValue();
  for (const auto& [value, form] : segment_.assignments) frame.value(value) = map_leaves(form, next_result);
}

}  // namespace wick::detail
