// Repeat counts that the host computed become symbols, and the whole layer is one kernel.
#include "programs/planar_guidance.h"

#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <array>

#include "programs/check.h"

int main() {
  const c10::InferenceMode inference;
  const programs::PlanarGuidance layer(/*ratio=*/8);
  const auto fast = wick::compile(layer, {.name = "planar_guidance"});
  for (const auto [batch, height, width] : {std::array{2, 152, 44}, {3, 20, 31}, {4, 9, 5}}) {
    const at::Tensor planes = programs::random_planes(batch, height, width);
    programs::check(fast(planes), layer(planes));
  }
  std::cout << fast.explain();
}
