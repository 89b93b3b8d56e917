// Two common ways to write self-attention. Both take and return [batch, length, hidden].
#pragma once

#include <ATen/ops/einsum.h>

#include <cmath>
#include <vector>

#include "programs/linear.h"

namespace programs {

/// BERT's, which builds its shapes at run time.
class BertAttention {
 public:
  BertAttention(int64_t hidden, int64_t heads)
      : heads_(heads), width_(hidden / heads), query_(hidden, hidden), key_(hidden, hidden), value_(hidden, hidden) {}

  at::Tensor operator()(const at::Tensor& x) const {
    const at::Tensor scores = split_heads(query_(x)).matmul(split_heads(key_(x)).transpose(-1, -2)) / std::sqrt(width_);
    return merge_heads(scores.softmax(-1).matmul(split_heads(value_(x))));
  }

 private:
  [[nodiscard]] at::Tensor split_heads(const at::Tensor& x) const {
    std::vector<int64_t> shape(x.sizes().begin(), x.sizes().end() - 1);
    shape.insert(shape.end(), {heads_, width_});
    return x.view(shape).permute({0, 2, 1, 3});
  }

  [[nodiscard]] at::Tensor merge_heads(const at::Tensor& heads) const {
    const at::Tensor x = heads.permute({0, 2, 1, 3}).contiguous();
    std::vector<int64_t> shape(x.sizes().begin(), x.sizes().end() - 2);
    shape.push_back(heads_ * width_);
    return x.view(shape);
  }

  int64_t heads_;
  int64_t width_;
  Linear query_;
  Linear key_;
  Linear value_;
};

/// One projection for queries, keys and values, and einsum for the products.
class EinsumAttention {
 public:
  EinsumAttention(int64_t hidden, int64_t heads) : heads_(heads), qkv_(hidden, 3 * hidden) {}

  at::Tensor operator()(const at::Tensor& x) const {
    const int64_t batch = x.size(0);
    const int64_t length = x.size(1);
    const std::vector<at::Tensor> qkv = qkv_(x).view({batch, length, 3, heads_, -1}).unbind(2);
    const at::Tensor scores = at::einsum("bthd,bshd->bhts", {qkv[0], qkv[1]}) / std::sqrt(qkv[0].size(-1));
    return at::einsum("bhts,bshd->bthd", {scores.softmax(-1), qkv[2]}).reshape({batch, length, -1});
  }

 private:
  int64_t heads_;
  Linear qkv_;
};

}  // namespace programs
