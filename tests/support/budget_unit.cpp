#include "support/budget.h"

#include <catch2/catch_test_macros.hpp>

#include "symbolic/context.h"

namespace wick {
namespace {

void add_up_symbols(int32_t count) {
  Context context;
  Size total = 0;
  for (int32_t slot = 0; slot < count; ++slot) total += context.symbol(slot, 2);
}

int64_t work_of_adding(int32_t count) {
  const Budget budget(INT64_MAX, INT64_MAX);
  add_up_symbols(count);
  return budget.work();
}

TEST_CASE("a budget ends at exactly its work") {
  const int64_t work = work_of_adding(50);
  REQUIRE(work > 50 * 50);
  const auto add_within = [](int64_t most_work) {
    const Budget budget(most_work, INT64_MAX);
    add_up_symbols(50);
  };
  CHECK_NOTHROW(add_within(work));
  CHECK_THROWS_AS(add_within(work - 1), OverBudget);
  CHECK_NOTHROW(add_up_symbols(50));
}

TEST_CASE("a budget limits memory") {
  const Budget budget(INT64_MAX, 100'000);
  CHECK_NOTHROW(add_up_symbols(10));
  CHECK_THROWS_AS(add_up_symbols(200), OverBudget);
}

}  // namespace
}  // namespace wick
