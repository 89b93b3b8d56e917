#include "recipes.h"

namespace wick::fuzz {

std::vector<Recipe> choose_recipes(Random& random, bool is_model) {
  const int kept_percent = random.pick({100, 40, 15, 8});
  std::vector<Recipe> lots;
  while (lots.empty()) {
    for (const auto family : {shape_recipes(), pointwise_recipes(), reduction_recipes(), effect_recipes()}) {
      for (const Recipe& recipe : family) {
        if (random.percent(kept_percent + recipe.weight)) lots.insert(lots.end(), recipe.weight, recipe);
      }
    }
  }
  for (const size_t wanted = is_model ? 3 * lots.size() : 0; lots.size() < wanted;) {
    for (const Recipe& recipe : product_recipes()) lots.insert(lots.end(), recipe.weight, recipe);
  }
  return lots;
}

}  // namespace wick::fuzz
