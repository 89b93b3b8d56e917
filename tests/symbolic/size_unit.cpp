#include <catch2/catch_test_macros.hpp>
#include <functional>
#include <random>

#include "symbolic/context.h"
#include "symbolic/evaluator.h"

namespace wick {
namespace {

TEST_CASE("sizes have one canonical form") {
  Context context;
  const Size a = context.symbol(0, 14);
  const Size b = context.symbol(1, 5);
  CHECK(same((a * 7) / 7, a));
  CHECK(same((a + b) * (a - b), a * a - b * b));
  CHECK(same((a * b + b * 3) / b, a + 3));
  CHECK(same(a / 2 / 3, a / 6));
  CHECK(same(min(a, b), min(b, a)));
  CHECK((a * 6 % 3).is(0));
  CHECK(context.guards().empty());
}

TEST_CASE("a split followed by a merge costs no division") {
  Context context;
  const Size rows = context.symbol(0, 6);
  const Size width = context.symbol(1, 5);
  REQUIRE((rows >= 2 && width >= 2));
  const Size flat = context.variable(0, rows * width * 4);
  CHECK(same(flat / width * width + flat % width, flat));
  CHECK(same(flat / 4 / width * width * 4 + flat / 4 % width * 4 + flat % 4, flat));

  const Size row = context.variable(1, rows);
  const Size column = context.variable(2, width);
  CHECK(same((row * width + column) / width, row));
  CHECK(same((row * width + column) % width, column));
}

TEST_CASE("a comparison becomes a guard unless it follows from the others") {
  Context context;
  const Size n = context.symbol(0, 14);
  CHECK(n >= 2);
  CHECK(n * n > n);
  CHECK(n != 1);
  CHECK(context.guards().size() == 1);
  CHECK(n % 7 == 0);
  CHECK((n % 7).is(0));
  CHECK(context.guards().size() == 2);
}

TEST_CASE("solving ties a computed integer to the size that it came from") {
  Context context;
  const Size height = context.symbol(0, 14);
  const Size windows = context.symbol(1, 2);
  const Size repeats = context.symbol(2, 112);
  context.start_solving();
  CHECK(height == windows * 7);
  CHECK(repeats == height * 8);
  CHECK(same(context.solved(repeats), windows * 56));
}

/// The same expression as a Size and as a function of plain integers: three symbols, and then two loop variables.
struct Twin {
  Size size;
  std::function<int64_t(const std::array<int64_t, 5>&)> plain;
};

class Expressions {
 public:
  explicit Expressions(unsigned seed) : random_(seed) {
    for (int slot = 0; slot < 3; ++slot) {
      leaves_.push_back(context.symbol(slot, pick(2, 9)));
      static_cast<void>(leaves_.back() >= 2);
    }
    leaves_.push_back(context.variable(0, leaves_[0]));
    leaves_.push_back(context.variable(1, 6));
  }

  int64_t pick(int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(random_); }

  Twin make(int depth, int leaves) {
    if (depth == 0) return pick(0, 3) == 0 ? constant(pick(-6, 8)) : leaf(pick(0, leaves - 1));
    const Twin a = make(depth - 1, leaves);
    const int64_t operation = pick(0, 7);
    const Twin b = operation >= 5 ? positive() : make(static_cast<int>(pick(0, depth - 1)), leaves);
    const auto twin = [&](auto apply) {
      return Twin{apply(a.size, b.size),
                  [=](const auto& values) { return apply(Size(a.plain(values)), Size(b.plain(values))).hint(); }};
    };
    switch (operation) {
      case 0: return twin(std::plus{});
      case 1: return twin(std::minus{});
      case 2: return twin([](Size x, Size y) { return min(x, y); });
      case 3: return twin([](Size x, Size y) { return max(x, y); });
      case 6: return twin(std::divides{});
      case 7: return twin(std::modulus{});
      default: return twin(std::multiplies{});
    }
  }

  Context context;

 private:
  static Twin constant(int64_t value) {
    return {value, [=](const auto&) { return value; }};
  }
  Twin leaf(int64_t which) {
    return {leaves_[which], [=](const auto& values) { return values[which]; }};
  }
  Twin positive() {
    const int64_t scale = pick(1, 4);
    const int64_t offset = pick(0, 1) * pick(0, 3);
    const Twin base = pick(0, 1) == 0 ? constant(pick(1, 3)) : leaf(pick(0, 2));
    return {base.size * scale + offset, [=](const auto& values) { return base.plain(values) * scale + offset; }};
  }

  std::mt19937 random_;
  std::vector<Size> leaves_;
};

bool guards_hold(const Context& context, const std::array<int64_t, 5>& values) {
  Evaluator evaluator;
  std::vector<Formula> formulas;
  for (const Guard& guard : context.guards()) formulas.push_back(evaluator.add(guard.size));
  std::vector<int64_t> results(evaluator.value_count());
  REQUIRE(evaluator.run(values, results.data()));
  return std::ranges::equal(context.guards(), formulas, [&](const Guard& guard, const Formula& formula) {
    const int64_t value = formula(results.data());
    return guard.relation == Relation::NonNegative ? value >= 0 : (value == 0) == (guard.relation == Relation::Zero);
  });
}

TEST_CASE("simplifications, bounds and guards agree with plain integers") {
  int checked = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    Expressions expressions(seed);
    const Twin left = expressions.make(2, 3);
    const Twin right = expressions.make(1, 3);
    const bool asks_order = seed % 2 == 0;
    const bool answer = asks_order ? left.size < right.size : left.size == right.size;
    const Twin twin = expressions.make(4, 5);
    CAPTURE(seed, to_string(twin.size));
    for (int trial = 0; trial < 12; ++trial) {
      std::array<int64_t, 5> values{expressions.pick(2, 12), expressions.pick(2, 12), expressions.pick(2, 12), 0,
                                    expressions.pick(0, 5)};
      values[3] = expressions.pick(0, values[0] - 1);
      if (!guards_hold(expressions.context, values)) continue;
      ++checked;
      const int64_t expected = twin.plain(values);
      const Size actual =
          substitute(twin.size, [&](const Atom& leaf) { return values[leaf.index + (leaf.variables != 0 ? 3 : 0)]; });
      const Range range = range_of(twin.size);
      REQUIRE(actual.hint() == expected);
      REQUIRE((range.low <= expected && expected <= range.high));
      REQUIRE((expected >= 0 || !proves_nonnegative(twin.size)));
      REQUIRE(answer ==
              (asks_order ? left.plain(values) < right.plain(values) : left.plain(values) == right.plain(values)));
    }
  }
  CHECK(checked > 20'000);
}

TEST_CASE("overflow is reported, not wrapped") {
  CHECK_THROWS_AS(Size(INT64_MAX) + 1, SizeOverflow);
  Context context;
  Evaluator evaluator;
  evaluator.add(context.symbol(0, 2) * context.symbol(1, 3));
  std::vector<int64_t> values(evaluator.value_count());
  CHECK_FALSE(evaluator.run(std::array{INT64_MAX, int64_t{2}}, values.data()));
}

}  // namespace
}  // namespace wick
