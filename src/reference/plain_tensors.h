// Ordinary LibTorch tensors over memory that wick manages, for the work that wick hands to LibTorch.
#pragma once

#include <ATen/core/TensorBody.h>
#include <c10/core/InferenceMode.h>

#include "graph/graph.h"
#include "runtime/graph_memory.h"

namespace wick::detail {

/// Inference mode with no tracing, autocast or any other mode of the caller's.
class PlainMode {
  c10::InferenceMode inference_;
  c10::impl::ForceDispatchKeyGuard keys_{
      c10::DispatchKeySet(c10::DispatchKey::BackendSelect),
      c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset};
};

/// A storage of its own over someone else's memory, so that using it sets off no read barrier.
c10::Storage borrow(char* data, int64_t bytes);
c10::Storage allocate(int64_t bytes);
at::Tensor tensor_on(c10::Storage storage, const Layout& layout);
/// An input of a graph, or a view of one.
at::Tensor input_tensor(const ops::Graph& graph, const GraphMemory& memory, const ops::Tensor& view);

void set_layout(c10::TensorImpl& tensor, const Layout& layout);

inline ops::Tensor layout_of(const c10::TensorImpl& tensor) {
  ops::Tensor layout;
  layout.dtype = static_cast<Dtype>(c10::typeMetaToScalarType(tensor.dtype()));
  layout.offset = tensor.storage_offset();
  layout.is_wrapped_number = tensor.is_wrapped_number();
  for (const int64_t size : tensor.sizes()) layout.sizes.push_back(size);
  for (const int64_t stride : tensor.strides()) layout.strides.push_back(stride);
  return layout;
}

/// Sizes, strides and dtype. The offset is not compared.
inline bool has_shape(const c10::TensorImpl& tensor, const Layout& layout) {
  const c10::IntArrayRef sizes = tensor.sizes();
  const c10::IntArrayRef strides = tensor.strides();
  if (std::ssize(sizes) != layout.rank() || tensor.dtype() != static_cast<c10::ScalarType>(layout.dtype)) return false;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (sizes[axis] != layout.sizes[axis].hint() || strides[axis] != layout.strides[axis].hint()) return false;
  }
  return true;
}

}  // namespace wick::detail
