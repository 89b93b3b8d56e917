#pragma once

#include <minilm/tokenizer.h>

#include <span>
#include <vector>

namespace server {

/// The tokens of one model call, padding included. It bounds a call's memory, and how long others wait behind it.
constexpr size_t kBatchTokens = 1024;

/// Splits texts into batches of similar lengths. Each batch lists positions in `texts`.
std::vector<std::vector<size_t>> plan_batches(std::span<const minilm::Tokens> texts);

}  // namespace server
