// Faults that users have reported against other tensor compilers. The values are LibTorch's.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <limits>

#include "helpers/guarded_allocator.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;
using Numbers = std::vector<double>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

/// Runs each test at lengths that reach both a vector loop and its tail.
struct AtEachLength {
  /// `length` copies of the values, end to end.
  [[nodiscard]] Tensor repeated(const Numbers& values, at::ScalarType dtype = at::kFloat) const {
    return rows(values, dtype).flatten();
  }
  [[nodiscard]] Tensor rows(const Numbers& values, at::ScalarType dtype = at::kFloat) const {
    return at::tensor(values, at::kDouble).to(dtype).repeat({length, 1});
  }

  c10::InferenceMode inference;
  int64_t length = GENERATE(1, 17, 67);
};

/// The result of one call, which must be a single compiled graph and agree with eager.
Tensor compiled(const Binary& f, const Tensor& x, const Tensor& y) {
  const auto fast = compile(f);
  CHECK_THAT(fast, MatchesEagerOn(x, y));
  Tensor result = fast(x, y);
  CAPTURE(fast);
  CHECK(fast.is_whole());
  CHECK(fast.stats().compiled_ops > 0);
  CHECK((fast.stats().kernel_launches > 0 || !generates_code()));
  return result;
}

Tensor compiled(const Unary& f, const Tensor& x) {
  return compiled([&](const Tensor& first, const Tensor& /*unused*/) { return f(first); }, x, at::empty({0}));
}

/// Compares each element with its own stated value, and a zero's sign too. `error` is relative.
void check_values(const Tensor& actual, const Tensor& expected, double error = 0) {
  CAPTURE(actual, expected);
  REQUIRE(actual.scalar_type() == expected.scalar_type());
  REQUIRE(actual.sizes() == expected.sizes());
  CHECK(actual.allclose(expected, error, 0, /*equal_nan=*/true));
  if (actual.is_floating_point())
    CHECK((actual.signbit() == expected.signbit()).logical_or(actual.isnan()).all().item<bool>());
}

template <class Exception>
void check_throws(const Binary& f, const Tensor& x, const Tensor& y) {
  const auto fast = compile(f);
  CHECK_THROWS_AS(fast.original(x, y), Exception);
  CHECK_THROWS_AS(fast(x, y), Exception);
}

TEST_CASE_METHOD(AtEachLength, "NaN survives", "[cases]") {
  const auto dtype = GENERATE(at::kFloat, at::kDouble, at::kHalf, at::kBFloat16);
  const Tensor x = repeated({kNan, 1}, dtype);
  const Tensor y = repeated({2, kNan}, dtype);
  const Tensor nans = repeated({kNan, kNan}, dtype);
  check_values(compiled([](const Tensor& a, const Tensor& b) { return a.maximum(b); }, x, y), nans);
  check_values(compiled([](const Tensor& a, const Tensor& b) { return a.minimum(b); }, x, y), nans);
  check_values(compiled([](const Tensor& a) { return a.relu(); }, x), x);
  check_values(compiled([](const Tensor& a) { return a.clamp(-1, 0.5); }, x), repeated({kNan, 0.5}, dtype));
  // Row i has its only NaN in column i.
  const Tensor diagonal = at::ones({length, length}, dtype).fill_diagonal_(kNan);
  for (const int64_t axis : {0, 1})
    check_values(compiled([=](const Tensor& a) { return a.amin(axis); }, diagonal), repeated({kNan}, dtype));
}

// On Arm, eager's vector loop gives 0 and its scalar tail -0.
#ifdef __x86_64__
TEST_CASE_METHOD(AtEachLength, "relu keeps the sign of zero", "[cases]") {
  check_values(compiled([](const Tensor& x) { return x.relu().reciprocal(); }, repeated({-0.0})), repeated({-kInf}));
}
#endif

TEST_CASE_METHOD(AtEachLength, "no unsafe algebra", "[cases]") {
  check_values(compiled([](const Tensor& x) { return x * 0; }, repeated({kNan, kInf, -1})),
               repeated({kNan, kNan, -0.0}));
  check_values(compiled([](const Tensor& x) { return x + 0; }, repeated({-0.0})), repeated({0.0}));
  check_values(compiled([](const Tensor& x) { return x.sub(x); }, repeated({kInf})), repeated({kNan}));
}

TEST_CASE_METHOD(AtEachLength, "softmax has the whole range", "[cases]") {
  const Unary softmax = [](const Tensor& x) { return (x * 1e14).softmax(-1); };
  check_values(compiled(softmax, rows({.3, -.9, .7})), rows({0, 0, 1}));
  check_values(compiled(softmax, repeated({-kInf})), repeated({kNan}));
}

TEST_CASE_METHOD(AtEachLength, "functions have the whole range", "[cases]") {
  const auto check = [&](const Unary& f, const Numbers& inputs, const Numbers& results) {
    check_values(compiled(f, repeated(inputs)), repeated(results), 1e-5);
  };
  check([](const Tensor& x) { return x.sinh(); }, {88.85, -88.85}, {1.93212e38, -1.93212e38});
  check([](const Tensor& x) { return at::softplus(x); }, {100}, {100});
  check([](const Tensor& x) { return x.sigmoid(); }, {200, -200}, {1, 0});
  check([](const Tensor& x) { return x.tanh(); }, {1e-6}, {1e-6});
  check([](const Tensor& x) { return x.exp(); }, {-90, 88.7, 89}, {8.194e-40, 3.32598e38, kInf});
  check([](const Tensor& x) { return x.sin(); }, {1e22}, {-0.73408});
}

TEST_CASE_METHOD(AtEachLength, "a remainder is exact", "[cases]") {
  const Binary remainder = [](const Tensor& x, const Tensor& y) { return x.remainder(y); };
  check_values(compiled(remainder, repeated({-0.8, 1e10}), repeated({-1.5, 1e-20})), repeated({-0.8, 2.6418e-21}),
               3e-5);
}

TEST_CASE_METHOD(AtEachLength, "integer division raises no signal", "[cases]") {
  const Tensor least = repeated({INT32_MIN}, at::kInt);
  const Binary quotient = [](const Tensor& x, const Tensor& y) { return x.floor_divide(y); };
  check_values(compiled(quotient, least, repeated({-1}, at::kInt)), least);

  const auto dtype = GENERATE(at::kByte, at::kShort, at::kInt, at::kLong);
  const Binary remainder = [](const Tensor& x, const Tensor& y) { return x % y; };
  const Binary by_pending = [](const Tensor& x, const Tensor& y) { return x % (y - 1); };
  check_values(compiled(remainder, repeated({7, 8, 9}, dtype), repeated({2, 3, 4}, dtype)), repeated({1, 2, 1}, dtype));
  check_values(compiled(by_pending, repeated({7, 8, 9}, dtype), repeated({3, 4, 5}, dtype)),
               repeated({1, 2, 1}, dtype));
  check_throws<std::exception>(remainder, repeated({7}, dtype), repeated({0}, dtype));
  check_throws<std::exception>(by_pending, repeated({7}, dtype), repeated({1}, dtype));
}

TEST_CASE_METHOD(AtEachLength, "narrow integers wrap", "[cases]") {
  check_values(compiled([](const Tensor& x) { return (x + x).to(at::kShort); }, repeated({128}, at::kByte)),
               repeated({0}, at::kShort));
  check_values(compiled([](const Tensor& x) { return x.neg() + 1.5; }, repeated({7}, at::kByte)), repeated({250.5}));
}

TEST_CASE_METHOD(AtEachLength, "index values are wide", "[cases]") {
  const Tensor result =
      compiled([](const Tensor& x) { return at::arange(x.size(0) + 10) * 1'000'000'000; }, repeated({0}));
  CHECK(result[10].item<int64_t>() == 10'000'000'000);
  CHECK(result[-1].item<int64_t>() == (length + 9) * 1'000'000'000);
}

TEST_CASE_METHOD(AtEachLength, "masks are the numbers 0 and 1", "[cases]") {
  check_values(compiled([](const Tensor& x) { return (x > 0) * 3 + 1; }, repeated({1, -1})),
               repeated({4, 1}, at::kLong));
  check_values(compiled([](const Tensor& x) { return (x + x).to(at::kInt); }, repeated({1}, at::kBool)),
               repeated({1}, at::kInt));
}

TEST_CASE_METHOD(AtEachLength, "promotion ranks tensors, 0-dim tensors and scalars", "[cases]") {
  const Tensor half = at::scalar_tensor(0.5, at::kDouble);
  check_values(compiled([](const Tensor& x, const Tensor& y) { return x + y; }, repeated({1}, at::kInt), half),
               repeated({1.5}, at::kDouble));
  check_values(compiled([](const Tensor& x) { return x + 2.5; }, repeated({1}, at::kInt)), repeated({3.5}));
  check_values(compiled([](const Tensor& x, const Tensor& y) { return x * y; }, repeated({1}, at::kHalf), half),
               repeated({0.5}, at::kHalf));
}

TEST_CASE_METHOD(AtEachLength, "scalars meet low precision as in eager", "[cases]") {
  check_values(compiled([](const Tensor& x) { return x * 100000; }, repeated({0.001}, at::kHalf)),
               repeated({100.0625}, at::kHalf));
  check_values(compiled([](const Tensor& x) { return x == 0.1; }, repeated({0.1}, at::kBFloat16)),
               repeated({1}, at::kBool));
}

TEST_CASE_METHOD(AtEachLength, "f16 rounds between operators", "[cases]") {
  check_values(compiled([](const Tensor& x) { return (x * x) / x; }, repeated({5000}, at::kHalf)),
               repeated({kInf}, at::kHalf));
}

TEST_CASE_METHOD(AtEachLength, "a view as another dtype reads bits, not values", "[cases]") {
  const Tensor ones = repeated({1}, at::kHalf);
  const Tensor expected = repeated({30720}, at::kShort);
  check_values(compiled([](const Tensor& x) { return x.view(at::kShort) * 2; }, ones), expected);
  check_values(compiled([](const Tensor& x) { return at::ones_like(x).view(at::kShort) * 2; }, ones), expected);
}

TEST_CASE_METHOD(AtEachLength, "constants keep every digit", "[cases]") {
  check_values(compiled([](const Tensor& x) { return x * (1.0 / 3); }, repeated({1}, at::kDouble)),
               repeated({0.3333333333333333}, at::kDouble));
}

TEST_CASE_METHOD(AtEachLength, "variance neither overflows, underflows nor cancels", "[cases]") {
  const Unary deviation = [](const Tensor& x) { return x.std({1}, /*unbiased=*/true); };
  check_values(compiled(deviation, rows({1e30, -1e30, 2e30})), repeated({1.527525e30}), 1e-6);
  check_values(compiled(deviation, rows({1e-30, 3e-30})), repeated({1.414214e-30}), 1e-6);
  // For a single row eager rounds the mean to f32 and errs by 2e-5, so only the stated value can judge.
  const auto variance = compile<Unary>([](const Tensor& x) { return x.var({1}, /*unbiased=*/true); });
  check_values(variance(rows({10000.1, 10000.2, 10000.3})), repeated({0.01002}), 1e-4);
  CHECK(variance.launches_per_call(1));
}

TEST_CASE_METHOD(AtEachLength, "empty and 0-dim tensors", "[cases]") {
  check_values(compiled([](const Tensor& x) { return x.sum(0); }, at::zeros({0, 3 * length})), repeated({0, 0, 0}));
  check_values(compiled([](const Tensor& x) { return x.mean(); }, at::zeros({0})), at::scalar_tensor(kNan));
  check_values(compiled([](const Tensor& x) { return x.sum(0); }, at::scalar_tensor(2.5)), at::scalar_tensor(2.5));
  const Binary cat = [](const Tensor& x, const Tensor& y) { return at::cat({x, y}); };
  check_values(compiled(cat, at::zeros({0}), at::ones({2, 3 * length})), at::ones({2, 3 * length}));
  check_throws<c10::IndexError>([](const Tensor& x, const Tensor& y) { return (x + y).amax(0); },
                                at::zeros({0, length}), repeated({1}));
}

TEST_CASE_METHOD(AtEachLength, "a tail touches nothing beyond a page boundary", "[cases]") {
  const auto dtype = GENERATE(at::kBool, at::kByte, at::kShort, at::kHalf, at::kBFloat16, at::kInt, at::kFloat,
                              at::kLong, at::kDouble);
  const bool at_start = GENERATE(false, true);
  const Binary program = GENERATE(
      Binary([](const Tensor& x, const Tensor& y) { return x.add_(y); }),
      Binary([](const Tensor& x, const Tensor& y) { return x.copy_(y.to(at::kDouble).flip(0) * 2); }),
      Binary([](const Tensor& x, const Tensor& y) { return x.copy_(at::pad(y, {1, 1}).narrow(0, 2, x.size(0))); }),
      Binary([](const Tensor& x, const Tensor& y) { return x.copy_(y.amax(0)); }));
  const ScopedGuardPages guarded(at_start);
  const Tensor target = at::ones({length}, dtype);
  const Tensor source = at::arange(length).to(dtype);
  const Tensor expected = program(target.clone(), source);
  const auto fast = compile(program);
  check_values(fast(target, source), expected);
  CAPTURE(dtype, length, fast);
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(AtEachLength, "a tail writes nothing around its target", "[cases]") {
  const auto dtype = GENERATE(at::kByte, at::kHalf, at::kFloat, at::kLong);
  const Tensor whole = at::ones({3, length + 70}, dtype);
  const Tensor target = whole.narrow(1, 3, length);
  compiled([](const Tensor& x) { return x.mul_(5); }, target);
  check_values(whole, at::pad(at::full({3, length}, 5, dtype), {3, 67}, "constant", 1));
}

TEST_CASE("results have eager's strides", "[cases]") {
  const c10::InferenceMode inference;
  const Tensor image = at::rand({2, 3, 4, 4}).contiguous(at::MemoryFormat::ChannelsLast);
  const Tensor padded = compiled([](const Tensor& x) { return at::pad(x, {1, 1, 1, 1}); }, image);
  CHECK(padded.strides().vec() == std::vector<int64_t>{108, 1, 18, 3});
  const Tensor ones = compiled([](const Tensor& x) { return at::ones_like(x); }, at::rand({3, 4}).t());
  CHECK(ones.strides().vec() == std::vector<int64_t>{1, 4});
}

TEST_CASE_METHOD(AtEachLength, "a result is fresh or aliased as in eager", "[cases]") {
  const Tensor x = repeated({1});
  CHECK_FALSE(compiled([](const Tensor& a) { return a * 1; }, x).is_alias_of(x));
  for (const Unary& identity : {Unary([](const Tensor& a) { return at::dropout(a, 0.5, /*train=*/false); }),
                                Unary([](const Tensor& a) { return a.contiguous(); })}) {
    const auto fast = compile(identity);
    CHECK(fast(x).is_same(x));
    CHECK(fast.stats().fallback_ops == 0);
  }
}

TEST_CASE_METHOD(AtEachLength, "copies are real", "[cases]") {
  // On an argument the write is in place. On a pending tensor it may be fused away.
  const bool is_pending = GENERATE(false, true);
  const auto after = [&](void (*write)(const Tensor&), const Tensor& start) {
    const Unary program = [&](const Tensor& x) {
      Tensor target = is_pending ? x + 0 : x;
      write(target);
      return target;
    };
    return compiled(program, start.clone());
  };
  const Tensor steps = at::arange(length + 4);
  const Tensor square = at::arange(length * length).view({length, length});
  check_values(after([](const Tensor& x) { x.slice(0, 1).copy_(x.slice(0, 0, -1).clone()); }, steps),
               (steps - 1).clamp_min(0));
  check_values(after([](const Tensor& y) { y.copy_(y.flip(0)); }, steps), length + 3 - steps);
  check_values(after([](const Tensor& z) { z.copy_(z.t() + 0); }, square), square.t());
}

TEST_CASE_METHOD(AtEachLength, "a view outlives a break", "[cases]") {
  const auto fast = compile<Unary>([](const Tensor& x) {
    Tensor base = x + 1;
    const Tensor view = base.select(1, 1);
    view.add_(base.amax().item<float>());
    return base;
  });
  check_values(fast(rows({1, 2})), rows({2, 6}));
  CHECK(fast.stats().graph_breaks == 1);
  CHECK(fast.stats().fallback_ops == 0);
  CHECK(fast.stats().graph_runs == 2);
  CHECK(fast.avoids_reference());
}

TEST_CASE_METHOD(AtEachLength, "a bad index throws what eager throws", "[cases]") {
  // An index that has data is checked when it is recorded, and a pending one by the kernel.
  const bool is_pending = GENERATE(false, true);
  const auto index = [=](const Tensor& i) { return is_pending ? i + 0 : i; };
  const auto ending_in = [&](int64_t last) {
    return at::cat({at::zeros({length - 1}, at::kLong), at::tensor({last})});
  };
  const ScopedGuardPages guarded(/*at_start=*/true);  // The table fills its page, so it has a guard at both ends.
  const Tensor table = at::empty({4, 256}).copy_(at::arange(4).unsqueeze(1));

  const Binary embedding = [=](const Tensor& x, const Tensor& i) { return at::embedding(x, index(i)); };
  const Binary select = [=](const Tensor& x, const Tensor& i) { return x.index_select(0, index(i)); };
  const Binary gather = [=](const Tensor& x, const Tensor& i) { return x.gather(0, index(i).unsqueeze(1)); };
  const Binary subscript = [=](const Tensor& x, const Tensor& i) { return x.index({index(i)}); };
  for (const Binary& take : {embedding, select, gather, subscript})
    CHECK(compiled(take, table, ending_in(3))[-1][0].item<float>() == 3);
  for (const int64_t bad : {-1, 4}) {
    check_throws<c10::IndexError>(embedding, table, ending_in(bad));
    check_throws<c10::IndexError>(select, table, ending_in(bad));
    check_throws<c10::Error>(gather, table, ending_in(bad));
  }
  CHECK(compiled(subscript, table, ending_in(-1))[-1].equal(table[3]));
  check_throws<c10::IndexError>(subscript, table, ending_in(-5));
}

TEST_CASE_METHOD(AtEachLength, "a borrowed buffer is read as it was at the operator", "[cases]") {
  const int64_t columns = GENERATE(1, 20'000);  // A small buffer is copied, and a large one is read at once.
  const auto fast = compile<Unary>([](const Tensor& x) {
    std::vector<float> buffer(x.numel(), 2);
    const Tensor borrowed = at::from_blob(buffer.data(), x.sizes());
    const Tensor before = x + borrowed;
    std::ranges::fill(buffer, 10);
    const Tensor after = x + borrowed;
    std::ranges::fill(buffer, NAN);
    return before * after;
  });
  CHECK(fast(at::ones({length, columns})).equal(at::full({length, columns}, 33.0)));
  CHECK(fast.stats().fallback_ops == 0);
  CHECK(fast.avoids_reference());
}

}  // namespace
}  // namespace wick::test
