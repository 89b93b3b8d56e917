// A recipe adds one operator, or a few that belong together, to a script.
#pragma once

#include <span>

#include "builder.h"

namespace wick::fuzz {

struct Recipe {
  int weight;
  void (*add)(Builder&);
};

std::span<const Recipe> shape_recipes();
std::span<const Recipe> pointwise_recipes();
std::span<const Recipe> reduction_recipes();
std::span<const Recipe> effect_recipes();
std::span<const Recipe> product_recipes();

/// Each recipe as often as its weight. Most programs get only a few recipes, which makes deep chains of rare ones
/// likely. In a model, about two steps in three are products.
std::vector<Recipe> choose_recipes(Random& random, bool is_model);

/// A view of some of the elements of `x`, or `x` itself.
Value random_part(Builder& b, Value x);
/// A mask that broadcasts to `x`.
Value random_mask(Builder& b, const Value& x);

}  // namespace wick::fuzz
