// The hook sits above autograd's bookkeeping for views and writes, so the tracer does that itself.
#pragma once

#include <ATen/core/TensorBody.h>

#include "graph/operator.h"

namespace wick::detail {

/// Finishes a view of a tensor that is not an inference tensor. It starts with its base's version counter.
at::Tensor relate_to_base(at::Tensor view, const at::Tensor& base, ops::Kinship kinship, bool is_one_of_several);

/// Bumps the version of a tensor that was written.
void count_write(const at::Tensor& tensor);

/// Whether the tracer can change a tensor's layout in place.
bool can_change_view(const at::Tensor& tensor);

}  // namespace wick::detail
