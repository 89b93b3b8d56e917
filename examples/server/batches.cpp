#include "batches.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace server {
namespace {

// A call of its own costs about as much as this many tokens.
constexpr size_t kMostPadding = 16;

}  // namespace

std::vector<std::vector<size_t>> plan_batches(std::span<const minilm::Tokens> texts) {
  const auto length_of = [&](size_t position) { return texts[position].size(); };
  std::vector<size_t> longest_first(texts.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::ranges::stable_sort(longest_first, std::greater(), length_of);

  const auto fits = [&](const std::vector<size_t>& batch, size_t position) {
    const size_t padded = length_of(batch.front());
    return (batch.size() + 1) * padded <= kBatchTokens && padded - length_of(position) <= kMostPadding;
  };
  std::vector<std::vector<size_t>> batches;
  for (const size_t position : longest_first) {
    if (batches.empty() || !fits(batches.back(), position)) batches.emplace_back();
    batches.back().push_back(position);
  }
  return batches;
}

}  // namespace server
