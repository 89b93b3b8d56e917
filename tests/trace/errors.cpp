// Errors arrive at the operator at which eager throws them, and leave behind what eager leaves.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::Equals;

TEST_CASE("one bad index poisons neither a cache nor a counter", "[errors]") {
  const Tensor table = at::randn({10, 4});
  Tensor count = at::zeros({1});
  Tensor cache = at::zeros({0, 4});
  const auto step = wick::compile([&](int64_t position) {
    count = count + 1;
    cache = at::cat({cache, at::embedding(table, at::arange(position, position + 1))});
  });
  step(8);
  step(9);
  CHECK_THROWS_AS(step(10), c10::IndexError);
  CHECK(count.item<float>() == 3);
  CHECK(cache.equal(table.slice(0, 8)));
  step(3);
  CHECK(cache.equal(table.index_select(0, at::tensor({8, 9, 3}))));
  CHECK(cache.zero_().sum().item<float>() == 0);
}

TEST_CASE("a try around the operator catches its error, and no other does", "[errors]") {
  const std::vector<Binary> operators{
      [](const Tensor& x, const Tensor& ids) { return at::embedding(x, ids); },
      [](const Tensor& x, const Tensor& ids) { return x.index_select(0, ids); },
      [](const Tensor& x, const Tensor& ids) { return x.gather(0, ids.view({-1, 1})); },
      [](const Tensor& x, const Tensor& ids) { return x.index({ids}); },
      [](const Tensor& x, const Tensor& ids) { return x.index_put({ids}, at::ones({})); },
      [](const Tensor& x, const Tensor& ids) { return x.index_copy(0, ids, at::ones({2, 2})); },
      [](const Tensor&, const Tensor& ids) { return at::floor_divide(ids, ids - 3); },
      [](const Tensor&, const Tensor& ids) { return ids.clone().remainder_(ids - 3); },
  };
  for (size_t number = 0; number < operators.size(); ++number) {
    CAPTURE(number);
    const auto fast = compile(
        [&](const Tensor& x, const Tensor& ids) {
          Tensor y;
          try {
            y = operators[number](x * 2, ids + 1);
          } catch (const c10::Error&) {
            y = at::full({1}, -1.0F);
          }
          return y + 1;
        },
        {.fullgraph = true});
    for (const int64_t last : {1, 2, 1}) CHECK_THAT(fast, MatchesEagerOn(at::randn({3, 2}), at::tensor({0L, last})));
  }
}

TEST_CASE("a handler further down does not swallow a bad index, used or not", "[errors]") {
  bool was_reached = false;
  const auto fast = wick::compile([&](const Tensor& x, const Tensor& ids) {
    static_cast<void>(at::embedding(x, (ids * 1.0).to(at::kLong)));
    was_reached = true;
    try {
      return (x + 1).sum().item<float>();
    } catch (...) {
      return 0.0F;
    }
  });
  CHECK_THROWS_AS(fast(at::ones({3, 2}), at::tensor({3L})), c10::IndexError);
  CHECK_FALSE(was_reached);
  CHECK(fast(at::ones({3, 2}), at::tensor({2L})) == 12);
  CHECK(fast.stats().graph_breaks == 1);  // That of item().
  CHECK_THAT(c10::str(fast.explain()), ContainsSubstring("had to be computed to check it"));
}

TEST_CASE("an index whose range can be proved stays in the graph", "[errors]") {
  const std::vector<Binary> indices{
      [](const Tensor&, const Tensor&) { return at::arange(2, 10, 3); },
      [](const Tensor& x, const Tensor&) { return (x * 2).argmax(0); },
      [](const Tensor& x, const Tensor&) { return std::get<1>((x * 2).min(0)); },
      [](const Tensor& x, const Tensor&) { return (x[0] * 100).to(at::kLong).clamp(0, 9); },
      [](const Tensor& x, const Tensor&) { return (x[0] * 100).to(at::kLong).clamp_(0, 9); },
      [](const Tensor& x, const Tensor&) { return (x[0] * 100).to(at::kLong).remainder(10); },
      [](const Tensor& x, const Tensor&) { return (x[0] * 100).to(at::kLong).bitwise_and(7); },
      [](const Tensor& x, const Tensor&) { return (x[0] > 0).to(at::kLong).cumsum(0) + 1; },
      [](const Tensor&, const Tensor& ids) { return ids * 2 + 1; },
      [](const Tensor&, const Tensor& ids) { return at::where(ids > 2, ids, 0).flip(0).to(at::kInt); },
      [](const Tensor&, const Tensor& ids) { return at::cat({at::zeros({1}, at::kLong), 9 - ids}); },
      [](const Tensor&, const Tensor& ids) { return (ids.unsqueeze(1) - ids).abs().floor_divide(2); },
  };
  for (size_t number = 0; number < indices.size(); ++number) {
    CAPTURE(number);
    const auto fast =
        compile([&](const Tensor& x, const Tensor& ids) { return at::embedding(x, indices[number](x, ids)); });
    CHECK_THAT(fast, MatchesEagerOn(at::randn({10, 4}), at::tensor({0L, 4L, 3L})));
    CHECK(fast.is_whole());
  }
}

TEST_CASE("no range is proved across a wrap, a later write or another dtype's bits", "[errors]") {
  const std::vector<Unary> indices{
      [](const Tensor& ids) { return (ids.to(at::kChar) + 127).clamp_max(3).to(at::kLong); },
      [](const Tensor& ids) { return (ids * INT64_MAX).clamp_max(3); },
      [](const Tensor& ids) { return (ids * 0 + INT64_MIN).abs().clamp_max(3); },
      [](const Tensor& ids) { return (ids / 0.0 * 0).clamp(0, 3).to(at::kLong); },
      [](const Tensor& ids) { return ids.to(at::kInt).clamp_min(0).view(at::kLong); },
      [](const Tensor& ids) { return ids.fmod(3) - 1 + ids.neg().fmod(3); },
      [](const Tensor& ids) {
        const Tensor clamped = ids.clamp(0, 3);
        clamped[1].fill_(4);
        return clamped;
      },
      [](const Tensor& ids) {
        const Tensor clamped = ids.clamp(0, 3);
        clamped.view(at::kChar)[1].fill_(1);
        return clamped;
      },
      [](const Tensor& ids) {
        Tensor wide = at::empty({2}, at::kLong);
        const Tensor narrow = ids.to(at::kChar) * 60;
        return at::add_out(wide, narrow, narrow).clamp_max(3);
      },
  };
  for (size_t number = 0; number < indices.size(); ++number) {
    CAPTURE(number);
    const auto f = [&](const Tensor& ids) { return at::embedding(at::ones({4, 2}), indices[number](ids)); };
    REQUIRE_THROWS_AS(f(at::tensor({1L, 2L})), c10::IndexError);
    CHECK_THROWS_AS(wick::compile(f)(at::tensor({1L, 2L})), c10::IndexError);
  }
}

TEST_CASE("an allocation that must fail is caught where it is asked for", "[errors]") {
  constexpr int64_t kTooMany = int64_t{1} << 50;
  const std::vector<Unary> allocations{
      [](const Tensor&) { return at::empty({kTooMany}); },
      [](const Tensor&) { return at::zeros({kTooMany}); },
      [](const Tensor& x) { return (x + 1).expand({kTooMany, 3}) * 2; },
  };
  for (const Unary& allocate : allocations) {
    const auto fast = compile([&](const Tensor& x) {
      Tensor y = x * 2;
      try {
        y = allocate(y).sum();
      } catch (const c10::Error&) {
        y = y + 1;
      }
      return y;
    });
    CHECK_THAT(fast, MatchesEagerOn(at::randn({3})));
  }
}

TEST_CASE("bad requests neither pause tracing nor drop frozen weights", "[errors]") {
  const Tensor table = at::randn({10, 256});
  const Tensor weight = at::randn({256, 256}) / 16;
  const auto fast = compile(
      [&](const Tensor& ids) {
        if (ids.dim() != 1) throw std::invalid_argument("not a list");
        if (ids.numel() == 0) return ids;
        return at::linear(at::embedding(table, ids), weight).relu() * 2;
      },
      {.freeze_weights = true, .weights = {table, weight}});
  const Tensor good = at::tensor({1L, 2L});
  const Tensor bad = GENERATE(at::tensor({1L, 10L}), at::ones({2}), at::ones({2, 2}), at::ones({0}));
  for (int call = 0; call < 20; ++call) fast(good);
  const Stats before = fast.stats();
  int errors = 0;
  for (int call = 0; call < 100; ++call) {
    try {
      fast(bad);
    } catch (const std::exception&) {
      ++errors;
    }
  }
  CHECK(errors == (bad.numel() == 0 ? 0 : 100));
  CHECK_THAT(fast, MatchesEagerOn(good));
  CHECK(fast.stats().graph_runs == before.graph_runs + 1);
  CHECK(fast.stats().compiles == before.compiles);
  CHECK(fast.stats().memory_bytes == before.memory_bytes);
}

TEST_CASE("a view of a detached inference tensor cannot be written outside InferenceMode", "[errors]") {
  const at::Tensor x = [] {
    const c10::InferenceMode inference;
    return at::ones({2, 3});
  }();
  const auto fast = compile([](const at::Tensor& a) { a.detach().t().zero_(); });
  CHECK_THROWS_AS(fast(x), c10::Error);
}

}  // namespace
}  // namespace wick::test
