#include "program.h"

#include <numeric>

#include "random.h"

namespace wick::fuzz {
namespace {

/// Mostly short, and otherwise about a multiple of the vector widths.
int64_t random_extent(Random& random, bool is_large) {
  if (is_large && random.percent(60)) return random.between(40, 300);
  const int64_t kind = random.below(100);
  if (kind < 1) return 0;
  if (kind < 5) return 1;
  if (kind < 68) return random.between(2, 9);
  return random.pick({12, 16, 16, 24, 32, 32, 64}) + random.between(-1, 3);
}

}  // namespace

Program random_program(uint64_t seed) {
  Random random(seed);
  const bool is_model = random.percent(12);
  Program program{.seed = seed,
                  .steps = std::vector<int>(random.between(2, random.percent(10) ? 30 : 10)),
                  .calls = {},
                  .mode = random.pick({Mode::Inference, Mode::Inference, Mode::NoGrad, Mode::Grad}),
                  .is_always_dynamic = random.percent(40),
                  .is_large = random.percent(is_model ? 12 : 2),
                  .guards_the_start = random.percent(25),
                  .held_percent = random.pick({0, 0, 15, 40, 100}),
                  .special_percent = random.pick({0, 0, 30, 100}),
                  .is_model = is_model};
  Call call{};
  for (int64_t count = random.between(2, 3); count > 0; --count) {
    for (int64_t& extent : call.extents) {
      if (program.calls.empty() || random.percent(70)) extent = random_extent(random, program.is_large);
    }
    call.variation = random.word();
    program.calls.push_back(call);
  }
  // Large inputs are treated with more caution on a graph's first calls.
  if (program.is_large && random.percent(15)) program.calls.insert(program.calls.end(), 4, call);
  program.freezes_weights = program.is_model && random.percent(50);
  // Errors compound through products, until a bound says little.
  if (program.is_model) program.steps.resize(random.between(1, 2 + std::ssize(program.steps) / 4));
  std::iota(program.steps.begin(), program.steps.end(), 0);
  return program;
}

}  // namespace wick::fuzz
