#include <catch2/catch_test_macros.hpp>
#include <numeric>

#include "symbolic/context.h"
#include "symbolic/evaluator.h"

namespace wick {
namespace {

TEST_CASE("a running total stays short, and keeps its value and its bounds") {
  constexpr int kParts = 5000;
  Context context;
  Size total = 0;
  for (int32_t slot = 0; slot < kParts; ++slot) {
    const Size part = context.symbol(slot, 3);
    REQUIRE(part >= 2);
    const Size before = std::exchange(total, abbreviated(total + part));
    REQUIRE(total.polynomial()->terms.size() <= 6);
    REQUIRE(proves_nonnegative(total - before - 2));
  }
  CHECK(total.hint() == 3 * kParts);
  CHECK(range_of(total).low == 2 * kParts);

  Evaluator evaluator;
  const Formula formula = evaluator.add(total);
  std::vector<int64_t> slots(kParts);
  std::iota(slots.begin(), slots.end(), 2);
  std::vector<int64_t> values(evaluator.value_count());
  REQUIRE(evaluator.run(slots, values.data()));
  CHECK(formula(values.data()) == std::accumulate(slots.begin(), slots.end(), int64_t{0}));
  CHECK(evaluator.value_count() <= 3 * kParts);
}

TEST_CASE("a product of short sizes is not abbreviated") {
  Context context;
  const Size volume = (context.symbol(0, 4) + 2) * (context.symbol(1, 5) + 2) * (context.symbol(2, 6) + 2);
  CHECK(same(abbreviated(volume), volume));
}

}  // namespace
}  // namespace wick
