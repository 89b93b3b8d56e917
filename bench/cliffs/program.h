// Random short programs: one tensor, passed through a few steps of the kinds that models are made of.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/random.h"

namespace wick::cliffs {

using fuzz::Random;
using Ints = std::vector<int64_t>;

constexpr int64_t kMostElements = 4'000'000;

/// Each step has a seed of its own and fits itself to what reaches it, so any of them can be left out.
struct Recipe {
  uint64_t seed;
  std::vector<uint64_t> steps;
  bool is_symbolic;
  bool is_frozen;
  int threads;
};

struct Step {
  std::string text;
  std::function<at::Tensor(const at::Tensor&)> run;
  double multiplications = 0;
  bool magnifies_errors = false;
};

struct Program {
  explicit Program(const Recipe& recipe);
  at::Tensor operator()(at::Tensor x) const;

  at::Tensor input;
  std::vector<Step> steps;
  std::vector<at::Tensor> weights;
  std::string text;
};

Recipe random_recipe(uint64_t seed);

/// Of normal values.
at::Tensor random_tensor(const Ints& sizes);
/// The same, and now and then transposed or channels-last.
at::Tensor random_tensor(const Ints& sizes, Random& random);
/// Even on a logarithmic scale, and as often a round number as not.
int64_t random_size(Random& random, int64_t most);
/// Nothing if the kind that it draws does not suit `x`. A step that does may still throw when it runs.
std::optional<Step> random_step(const at::Tensor& x, Random& random, std::vector<at::Tensor>& weights);

}  // namespace wick::cliffs
