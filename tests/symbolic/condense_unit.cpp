#include "symbolic/condense.h"

#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <random>

namespace wick {
namespace {

bool admits(std::span<const Guard> guards, std::array<int64_t, 2> slots) {
  return std::ranges::all_of(guards, [&](const Guard& guard) {
    const int64_t value = substitute(guard.size, [&](const Atom& symbol) { return Size(slots[symbol.index]); }).hint();
    return guard.relation == Relation::NonNegative ? value >= 0 : (value == 0) == (guard.relation == Relation::Zero);
  });
}

TEST_CASE("guards on one expression become its bounds") {
  Context context;
  const Size a = context.symbol(0, 5);
  const Size b = context.symbol(1, 9);
  REQUIRE((b >= 2 && a * b > b && b - a != 1 && b >= a && b != a && a != 1 && a >= 0 && a != 0));
  std::vector<std::string> texts;
  for (const Guard& guard : condense(context.guards())) texts.push_back(to_string(guard.size));
  CHECK(texts == std::vector<std::string>{"s1 - 2", "s1 - s0 - 2", "s0 - 2"});
}

TEST_CASE("condensed guards admit exactly the same calls") {
  std::mt19937 random(1);
  const auto small = [&] { return static_cast<int64_t>(random() % 9) - 2; };
  for (int round = 0; round < 300; ++round) {
    Context context;
    const Size a = context.symbol(0, small());
    const Size b = context.symbol(1, small());
    const std::array sizes{a, b, a - b, a + b, a * b, a * b - b, a / 2, a % 3 + b, min(a, b), b * 2};
    for (int question = 0; question < 8; ++question) {
      const Size size = sizes[random() % sizes.size()];
      std::ignore = random() % 2 == 0 ? size == small() : size < small();
    }
    const std::vector<Guard> condensed = condense(context.guards());
    CHECK(condensed.size() <= context.guards().size());
    int disagreements = 0;
    for (int64_t x = -4; x <= 8; ++x) {
      for (int64_t y = -4; y <= 8; ++y) disagreements += admits(condensed, {x, y}) != admits(context.guards(), {x, y});
    }
    CAPTURE(round);
    CHECK(disagreements == 0);
  }
}

}  // namespace
}  // namespace wick
