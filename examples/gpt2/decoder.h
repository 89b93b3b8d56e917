#pragma once

#include <utility>

#include "model.h"
#include "tokenizer.h"

namespace gpt2 {

/// Continues a text greedily, a token at a time. `Model` is GPT2, or anything that is called like it.
template <class Model>
class Decoder {
 public:
  Decoder(Model model, Tokens prompt) : model_(std::move(model)), unread_(std::move(prompt)) {}

  /// The first step reads the whole prompt, and each later one the token before it.
  int64_t step() {
    const torch::Tensor logits = model_(at::tensor(unread_), cache_);
    unread_ = {logits.argmax().item<int64_t>()};
    return unread_[0];
  }

 private:
  Model model_;
  Cache cache_;
  Tokens unread_;
};

}  // namespace gpt2
