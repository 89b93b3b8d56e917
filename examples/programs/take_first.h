// Takes one row from each of seven groups, such as the first token of each sequence, and works on those rows alone.
#pragma once

#include <ATen/TensorIndexing.h>
#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

namespace programs {

constexpr int64_t kGroups = 7;
constexpr int64_t kRowLength = 1536;

inline at::Tensor as_groups(const at::Tensor& x) { return x.reshape({kGroups, 1, -1, kRowLength}); }

inline at::Tensor activate(const at::Tensor& rows) { return (rows.reshape({-1, 1, kRowLength}) * 2 - 1).relu(); }

inline at::Tensor take_first_by_select(const at::Tensor& x) { return activate(as_groups(x).select(2, 0)); }

inline at::Tensor take_first_by_slices(const at::Tensor& x) {
  using at::indexing::Slice;
  return activate(as_groups(x).index({Slice(), Slice(), 0, Slice()}));
}

/// `entry` holds one int32 or int64.
inline at::Tensor take_by_tensor(const at::Tensor& x, const at::Tensor& entry) {
  using at::indexing::Slice;
  return activate(as_groups(x).index({Slice(), Slice(), entry}));
}

}  // namespace programs
