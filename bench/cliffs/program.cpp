#include "program.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace wick::cliffs {
namespace {

constexpr double kMostMultiplications = 4e8;
constexpr int kAttemptsPerStep = 20;

Ints random_sizes(Random& random) {
  const int64_t rank = random.pick({1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4});
  const auto elements = static_cast<int64_t>(std::pow(kMostElements, std::cbrt(random.unit())));
  if (rank == 4) {
    const int64_t batch = random.pick({1, 1, 1, 2, 3, 8});
    const int64_t channels = random_size(random, 512);
    const int64_t area = std::max<int64_t>(1, elements / batch / channels);
    const auto height = static_cast<int64_t>(std::ceil(std::sqrt(area) * (0.5 + random.unit())));
    return {batch, channels, height, std::max<int64_t>(1, area / height)};
  }
  Ints sizes(rank);
  int64_t rest = elements;
  const Ints order = random.permutation(rank);
  for (const int64_t axis : order)
    rest /= sizes[axis] = axis == order.back() ? rest : random_size(random, std::min<int64_t>(rest, 2048));
  return sizes;
}

std::string layout_text(const at::Tensor& x) {
  return x.is_contiguous() ? c10::str(x.sizes()) : c10::str(x.sizes(), " with strides ", x.strides());
}

}  // namespace

Recipe random_recipe(uint64_t seed) {
  Random random(fuzz::mix(seed, 1));
  Recipe recipe{seed, {}, random.percent(50), random.percent(50), random.percent(25) ? 2 : 1};
  recipe.steps.resize(random.pick({1, 2, 2, 3, 3, 4, 5}));
  for (uint64_t& step : recipe.steps) step = random.word();
  return recipe;
}

int64_t random_size(Random& random, int64_t most) {
  const auto size = static_cast<int64_t>(std::pow(static_cast<double>(most) + 1, random.unit()));
  const auto unit = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size + 1) / 2));
  return std::min(most, random.percent(50) ? size : size / unit * unit);
}

at::Tensor random_tensor(const Ints& sizes) {
  static const at::Tensor pool = at::randn({2 * kMostElements});
  return pool.narrow(0, 0, c10::multiply_integers(sizes)).view(sizes).clone();
}

at::Tensor random_tensor(const Ints& sizes, Random& random) {
  const int64_t draw = random.below(10);
  if (sizes.size() == 4 && draw < 3)
    return random_tensor({sizes[0], sizes[2], sizes[3], sizes[1]}).permute({0, 3, 1, 2});
  if (sizes.size() < 2 || draw < 8) return random_tensor(sizes);
  Ints turned = sizes;
  std::iter_swap(turned.rbegin(), turned.rbegin() + 1);
  return random_tensor(turned).mT();
}

Program::Program(const Recipe& recipe) {
  Random shape(recipe.seed);
  const Ints sizes = random_sizes(shape);
  at::Tensor x = input = random_tensor(sizes, shape);
  text = layout_text(x);
  for (const uint64_t seed : recipe.steps) {
    Random random(seed);
    for (int attempt = 0; attempt < kAttemptsPerStep; ++attempt) {
      try {
        std::optional<Step> step = random_step(x, random, weights);
        if (!step || step->multiplications > kMostMultiplications) continue;
        const at::Tensor next = step->run(x);
        if (next.numel() == 0 || next.numel() > kMostElements || next.dim() == 0) continue;
        x = next;
        text += " | " + step->text;
        steps.push_back(*std::move(step));
        break;
      } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the step does not suit, so another is drawn
      }
    }
  }
  text += c10::str(recipe.is_symbolic ? "; symbolic" : "", recipe.is_frozen && !weights.empty() ? "; frozen" : "",
                   recipe.threads > 1 ? "; 2 threads" : "");
}

at::Tensor Program::operator()(at::Tensor x) const {
  for (const Step& step : steps) x = step.run(x);
  return x;
}

}  // namespace wick::cliffs
