// Operators that LibTorch runs at once, in the middle of a traced call.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <absl/container/inlined_vector.h>

#include "trace/session.h"

namespace wick::detail {

/// Disarms some tensors for its lifetime. LibTorch's kernels may ask for mutable pointers only to read.
class Unguarded {
 public:
  Unguarded(Session& session, c10::ArrayRef<at::Tensor> tensors);
  Unguarded(const Unguarded&) = delete;
  Unguarded& operator=(const Unguarded&) = delete;
  ~Unguarded();

 private:
  Session& session_;
  absl::InlinedVector<c10::Storage, 4> disarmed_;
};

/// Computes the operands, runs the operator untraced, and reports the reason.
void fall_back(const c10::OperatorHandle& op, torch::jit::Stack& stack, const char* reason);

}  // namespace wick::detail
