#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace minilm {

/// Two rows of the embeddings, with first < second.
struct Pair {
  int64_t first;
  int64_t second;
  float similarity;
};

/// The `count` most similar pairs of unit vectors, best first. Memory does not grow with the number of rows.
std::vector<Pair> closest_pairs(const at::Tensor& embeddings, size_t count);

/// Prints every cosine similarity if there are few sentences, and otherwise the closest pairs.
void print_similarities(std::ostream& out, const std::vector<std::string>& sentences, const at::Tensor& embeddings);

}  // namespace minilm
