#include "recipes.h"

namespace wick::fuzz {

std::vector<Recipe> choose_recipes(Random& random) {
  const int kept_percent = random.pick({100, 40, 15, 8});
  std::vector<Recipe> lots;
  while (lots.empty()) {
    for (const auto family : {shape_recipes(), pointwise_recipes(), reduction_recipes(), effect_recipes()}) {
      for (const Recipe& recipe : family) {
        if (random.percent(kept_percent + recipe.weight)) lots.insert(lots.end(), recipe.weight, recipe);
      }
    }
  }
  return lots;
}

}  // namespace wick::fuzz
