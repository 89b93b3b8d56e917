// How many kernels a program becomes.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;

struct Fusion {
  const char* name;
  int64_t kernels;
  std::function<Tensors(const Tensor& x, const Tensor& row)> program;
};

Tensors many_live_values(const Tensor& x, const Tensor& /*row*/) {
  Tensors terms;
  for (int i = 1; i <= 40; ++i) terms.push_back(x * (1.0 / i));
  Tensor forwards = x;
  for (const Tensor& term : terms) forwards = forwards + term;
  for (const Tensor& term : terms) forwards = forwards.maximum(term);
  return {forwards};
}

std::vector<Fusion> cases() {
  using T = const Tensor&;
  return {
      {"bias and gelu", 1, [](T x, T row) { return Tensors{at::gelu(x + row)}; }},
      {"softmax with a mask", 1, [](T x, T row) { return Tensors{(x * 0.125 + row).softmax(-1) * 2}; }},
      {"softmax down columns", 1, [](T x, T) { return Tensors{x.softmax(1)}; }},
      {"layer norm", 1, [](T x, T row) { return Tensors{at::layer_norm(x + row, row.sizes(), row, row).relu()}; }},
      {"a norm by hand", 1,
       [](T x, T row) {
         const Tensor h = x + row;
         return Tensors{h * at::rsqrt(h.pow(2).mean(-1, true) + 1e-6) * row, h};
       }},
      {"several results", 1,
       [](T x, T) {
         const Tensor t = x.tanh();
         return Tensors{t + 1, t * t, t > 0};
       }},
      {"values and positions", 1,
       [](T x, T) {
         const auto [values, positions] = (x * 2).max(-1);
         return Tensors{values, positions};
       }},
      {"through views", 1,
       [](T x, T) { return Tensors{(x + 1).slice(2, 1, {}, 2).transpose(0, 2).reshape({-1}).exp()}; }},
      {"through cat", 1, [](T x, T) { return Tensors{at::cat({-x.slice(2, 3), x.slice(2, 0, 3).exp()}, 2) * x}; }},
      {"through pad", 1, [](T x, T) { return Tensors{at::constant_pad_nd(x.exp(), {1, 2, 2, 0}, 5) + 1}; }},
      {"through casts", 1, [](T x, T) { return Tensors{((x > 0) * 3 + (x * 9).to(at::kShort)).to(at::kHalf) * 0.5}; }},
      {"embedding and norm", 1,
       [](T x, T row) { return Tensors{at::layer_norm(at::embedding(x[0], at::arange(2).flip(0)) + 1, row.sizes())}; }},
      {"a cheap value across a broadcast", 1, [](T x, T row) { return Tensors{x * (row + 1)}; }},
      {"a dear value across a broadcast", 2, [](T x, T row) { return Tensors{x * row.exp()}; }},
      {"more live values than registers", 1, many_live_values},
  };
}

TEST_CASE("programs fuse into few kernels, with fixed and with symbolic sizes", "[fusion]") {
  for (const Fusion& sample : cases()) {
    CAPTURE(sample.name);
    const auto fast = compile(sample.program);
    for (const auto [batch, rows, width] : {std::array{2, 3, 67}, {3, 9, 17}, {4, 5, 128}}) {
      CHECK_THAT(fast, MatchesEagerOn(at::randn({batch, rows, width}), at::randn({width})));
    }
    INFO(fast);
    CHECK(fast.is_whole());
    CHECK(fast.launches_per_call(sample.kernels));
    CHECK(fast.stats().compiles == 2);
  }
}

TEST_CASE("large kernels give the same results on several threads", "[fusion]") {
  const ScopedThreads threads(3);
  for (const Fusion& sample : cases()) {
    CAPTURE(sample.name);
    CHECK_THAT(compile(sample.program), MatchesEagerOn(at::randn({2, 211, 517}), at::randn({517})));
  }
  CHECK_THAT(compile([](const Tensor& x) { return x.mul_(2); }), MatchesEagerOn(at::randn({400'001})));
}

TEST_CASE("values stay right past a piece of a loop that is empty", "[fusion]") {
  const auto fast = compile([](const Tensor& x, int64_t above) {
    Tensor y = at::constant_pad_nd(x, {0, 0, above, 0}, 0.5);
    for (int term = 0; term < 24; ++term) y = y * (1 + 0.01 * term) + 0.125 * term;  // More numbers than registers.
    return y;
  });
  for (const int64_t above : {3, 4, 0}) CHECK_THAT(fast, MatchesEagerOn(at::randn({5, 40}), above));
  CHECK(fast.stats().compiles == 2);
}

TEST_CASE("bytes that share a lane, and repeats that share a vector, come out right", "[fusion]") {
  const auto bitwise = compile([](const Tensor& a, const Tensor& b) { return ~(a & b) ^ (a | b); });
  const auto repeats = compile([](const Tensor& a) { return a.repeat_interleave(2, 1); });
  for (const at::ScalarType dtype : {at::kBool, at::kByte, at::kChar}) {
    for (const int64_t width : {64, 67, 34, 2}) {
      const auto bytes = [&] { return (at::randint(0, 2, {3, width}) * at::randint(-128, 128, {3, width})).to(dtype); };
      CHECK_THAT(bitwise, MatchesEagerOn(bytes(), bytes()));
      CHECK_THAT(repeats, MatchesEagerOn(bytes()));
    }
  }
  CHECK(bitwise.launches_per_call(1));
  CHECK(repeats.launches_per_call(1));
}

/// A program's kernels, as WICK_LOG prints them.
template <class F, class... Args>
std::string log_of(const char* topic, F program, const Args&... args) {
  const ScopedVariable topics("WICK_LOG", topic);
  const CapturedLog log;
  wick::compile(program)(args...);
  std::string text;
  for (const std::string& line : log.lines()) text += line;
  return text;
}

Tensor values(at::IntArrayRef sizes, at::ScalarType dtype) {
  if (dtype == at::kBool) return at::rand(sizes) < 0.5;
  return at::isFloatingType(dtype) ? at::randn(sizes).to(dtype)
                                   : at::randint(INT16_MIN, INT16_MAX + 1, sizes).to(dtype);
}

TEST_CASE("transpositions are right in each piece of their tiling", "[fusion]") {
  const auto dtype = GENERATE(at::kFloat, at::kDouble, at::kBFloat16, at::kChar, at::kByte, at::kBool);
  const auto dynamic = GENERATE(Dynamic::Never, Dynamic::Always);
  const auto copy = compile([](const Tensor& x) { return x.mT().contiguous(); }, {.dynamic = dynamic});
  const auto update =
      compile([](const Tensor& x, const Tensor& y) { return y.copy_(y.maximum(x.mT())); }, {.dynamic = dynamic});
  for (const auto [rows, columns] : {std::array{111, 49}, {96, 8}, {3, 17}, {4, 2}, {67, 33}}) {
    CAPTURE(dtype, rows, columns);
    const Tensor x = values({2, columns, rows}, dtype);
    CHECK(copy(x).equal(x.mT()));
    CHECK_THAT(update, MatchesEagerOn(x, values({2, rows, columns}, dtype)));
  }
  CHECK(copy.launches_per_call(1));
  CHECK(update.launches_per_call(1));
  if (dynamic == Dynamic::Always) CHECK(copy.stats().compiles == 1);
}

TEST_CASE("a change of image layout is transposed in registers", "[fusion]") {
  if (!generates_code()) SKIP();
  const auto program = [](const Tensor& x) { return x.relu().contiguous(at::MemoryFormat::ChannelsLast); };
  const std::string listing = log_of("asm", program, at::randn({1, 64, 12, 12}));
  CHECK(listing.find("vunpcklps") != std::string::npos);
  CHECK(listing.find("vpinsrd") == std::string::npos);
}

Tensors totals(const Tensor& x) {
  const Tensor y = x * 2;
  return {y.sum(), y.mean(), y.amax(), y.argmin(), y.norm(), y.var(), y.flatten().logsumexp(0), (y > 2.999).any()};
}

TEST_CASE("large reductions to a few values do not depend on the number of threads", "[fusion]") {
  if (!generates_code()) SKIP();
  const auto sizes = GENERATE(std::vector<int64_t>{300'007}, std::vector<int64_t>{3, 331, 307});
  const Tensor x = (at::rand(sizes) + 0.5).transpose(0, -1);
  const auto fast = compile(&totals);
  const auto on_threads = [&](int count) {
    const ScopedThreads threads(count);
    return fast(x);
  };
  const Tensors alone = on_threads(1);
  const Tensors shared = on_threads(3);
  const Tensors exact = totals(x.to(at::kDouble));
  for (size_t i = 0; i < exact.size(); ++i) {
    CAPTURE(i);
    CHECK(shared[i].equal(alone[i]));
    CHECK(difference(alone[i], exact[i].to(alone[i].dtype())).empty());
  }
  CHECK(log_of("ir", [](const Tensor& t) { return t.sum(); }, x).find(" shared") != std::string::npos);
}

TEST_CASE("a reduction in parts serves other sizes with the same code", "[fusion]") {
  const auto fast = compile([](const Tensor& x) { return (x + 1).sum(1); }, {.dynamic = Dynamic::Always});
  for (const int64_t length : {200'003, 200'000, 200'001, 200'002, 1000}) {
    CHECK_THAT(fast, MatchesEagerOn(at::randint(100, {2, length}, at::kInt)));
  }
  CHECK(fast.launches_per_call(2));
  CHECK(fast.stats().compiles == 1);
}

TEST_CASE("narrow integers that fill their registers wrap and compare as in eager", "[fusion]") {
  const auto dtype = GENERATE(at::kChar, at::kByte, at::kShort);
  const auto dynamic = GENERATE(Dynamic::Never, Dynamic::Always);
  const auto program = [](const Tensor& a, const Tensor& b) {
    const Tensor c = a * b - a.abs() + 3;
    return Tensors{at::where(c < b, c.clamp(2, 90), -c), c >= a, c == b, c.sign(), c.maximum(a)};
  };
  const auto pointwise = compile(program, {.dynamic = dynamic});
  const auto extremes =
      compile([](const Tensor& a) { return Tensors{a.amax(0), a.amin(1), a.all(1)}; }, {.dynamic = dynamic});
  for (const int64_t width : {301, 64, 5}) {
    CAPTURE(dtype, width);
    CHECK_THAT(pointwise, MatchesEagerOn(values({3, width}, dtype), values({3, 1}, dtype)));
    CHECK_THAT(extremes, MatchesEagerOn(values({3, width}, dtype)));
  }
  if (!generates_code()) return;
  CHECK(log_of("asm", program, values({128}, dtype), values({128}, dtype)).find("vpmullw") != std::string::npos);
}

TEST_CASE("a channels-last group norm is accurate far from zero", "[fusion]") {
  if (!generates_code()) SKIP();
  const auto fast = compile([](const Tensor& x) { return at::group_norm(x, 4); });
  for (const int64_t side : {40, 5}) {
    const Tensor x = (at::randn({2, 24, side, side + 1}) + 100).contiguous(at::MemoryFormat::ChannelsLast);
    CHECK(at::allclose(fast(x).to(at::kDouble), fast.original(x.to(at::kDouble)), 0, 1e-4));
  }
}

TEST_CASE("a reduction is not computed again for each step of a running sum", "[fusion]") {
  const auto fast = compile<Unary>([](const at::Tensor& x) { return x.softmax(2).cumsum(1); });
  CHECK_THAT(fast, MatchesEagerOn(at::randn({2, 30, 40})));
  CHECK(fast.launches_per_call(2));
}

TEST_CASE("equal steps share their machine code", "[fusion]") {
  const ScopedVariable topics("WICK_LOG", "ir");
  const auto assembled_for = [](int steps) {
    const CapturedLog log;
    wick::compile([=](Tensor x) {
      for (int step = 0; step < steps; ++step) x = at::mm(x, x).tanh();
      return x;
    })(at::randn({4, 4}));
    return log.lines().size();
  };
  CHECK(assembled_for(30) == (generates_code() ? 1 : 0));
}

}  // namespace
}  // namespace wick::test
