#include "reference/plain_tensors.h"

#include <c10/core/CPUAllocator.h>

namespace wick::detail {

c10::Storage borrow(char* data, int64_t bytes) {
  return {c10::Storage::use_byte_size_t(), static_cast<size_t>(bytes), c10::DataPtr(data, c10::kCPU)};
}

c10::Storage allocate(int64_t bytes) { return {c10::Storage::use_byte_size_t(), bytes, c10::GetCPUAllocator()}; }

void set_layout(c10::TensorImpl& tensor, const Layout& layout) {
  std::array<int64_t, kMaxRank> sizes{};
  std::array<int64_t, kMaxRank> strides{};
  std::ranges::transform(layout.sizes, sizes.begin(), &Size::hint);
  std::ranges::transform(layout.strides, strides.begin(), &Size::hint);
  const size_t rank = layout.rank();
  tensor.set_sizes_and_strides(c10::IntArrayRef(sizes.data(), rank), c10::IntArrayRef(strides.data(), rank),
                               layout.offset.hint());
}

at::Tensor tensor_on(c10::Storage storage, const Layout& layout) {
  auto tensor = c10::make_intrusive<c10::TensorImpl>(
      std::move(storage), c10::DispatchKey::CPU, c10::scalarTypeToTypeMeta(static_cast<c10::ScalarType>(layout.dtype)));
  set_layout(*tensor, layout);
  return at::Tensor(std::move(tensor));
}

at::Tensor input_tensor(const ops::Graph& graph, const GraphMemory& memory, const ops::Tensor& view) {
  const ops::Tensor& input = graph.tensors[graph.inputs[view.home]];
  char* start = memory.inputs[view.home];
  if (start != nullptr) start -= input.offset.hint() * bytes_of(input.dtype);
  at::Tensor result = tensor_on(borrow(start, input.end_byte().hint()), view);
  if (view.is_wrapped_number) result.unsafeGetTensorImpl()->set_wrapped_number(true);
  return result;
}

}  // namespace wick::detail
