#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/tensor.h>

#include <utility>
#include <vector>

#include "tokenizer.h"

namespace common {

/// The keys and values of one text's tokens so far, with room for the longest text. A model makes the tensors on its
/// first step. wick then knows that nobody has a pointer into them, so their writes need not end a graph.
struct Cache {
  std::vector<at::Tensor> layers;  ///< Each is [keys or values, head, position, feature].
  int64_t length = 0;
};

/// Continues a text, a token at a time. `Model` is called with new tokens and a cache.
template <class Model>
class Decoder {
 public:
  Decoder(Model model, Tokens prompt) : model_(std::move(model)), unread_(std::move(prompt)) {}

  /// The logits of the next token. The first call reads the whole prompt, and each later one what was appended.
  at::Tensor predict() { return model_(at::tensor(std::exchange(unread_, {})), cache_); }
  int64_t append(int64_t token) { return unread_.emplace_back(token); }
  /// Appends the likeliest token.
  int64_t step() { return append(predict().argmax().template item<int64_t>()); }

 private:
  Model model_;
  Cache cache_;
  Tokens unread_;
};

}  // namespace common
