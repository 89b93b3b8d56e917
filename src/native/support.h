// What the loops share.
#pragma once

#include <algorithm>

#include "native/loops.h"
#include "target/vectorised.h"

namespace wick::native {

using Arguments = Callee::Arguments;

template <class T>
T* elements(const Callee::Tensor& tensor) {
  return reinterpret_cast<T*>(tensor.data);
}

inline int64_t extent(const Callee::Tensor& tensor, int axis) {
  return tensor.layout.sizes[axis < 0 ? axis + tensor.layout.rank() : axis].hint();
}

/// Divides [0, count) among as many threads as repay their start. `steps` is roughly the instructions for all of it.
inline void share_out(const Arguments& arguments, int64_t count, int64_t steps,
                      absl::FunctionRef<void(int64_t first, int64_t end)> run) {
  constexpr int64_t kLeastSteps = 1 << 15;
  const int64_t shares = std::min({arguments.threads, count, steps / kLeastSteps});
  if (shares <= 1) return run(0, count);
  arguments.run_shares(shares, [&](int64_t share) { run(count * share / shares, count * (share + 1) / shares); });
}

/// Calls `run` with a zero of an arithmetic type.
template <class Run>
void with_type(Dtype dtype, const Run& run) {
  switch (dtype) {
    case Dtype::F32: return run(float{});
    case Dtype::F64: return run(double{});
    case Dtype::I32: return run(int32_t{});
    default: return run(int64_t{});
  }
}

/// The type in which sums and products of T wrap, as they do in eager.
template <class T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

}  // namespace wick::native
