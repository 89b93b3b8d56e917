// The programs of examples/programs, each of which defeats other tracers or tensor compilers.
#include <ATen/ATen.h>

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "extension/correlation.h"
#include "helpers/guarded_pages.h"
#include "helpers/subject.h"
#include "programs/planar_guidance.h"
#include "programs/reinterpret.h"
#include "programs/self_attention.h"
#include "programs/take_first.h"
#include "programs/windows.h"

namespace wick::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::Equals;
using Catch::Matchers::Matches;
using programs::kGroups;
using programs::kRowLength;
using programs::WindowedRefiner;

TEST_CASE_METHOD(c10::InferenceMode, "reinterpret: three floats are twelve bytes", "[programs]") {
  const auto fast = compile<Unary>([](const at::Tensor& x) { return programs::reinterpret(x, at::kChar); });
  // The sums are 0x3F800000, 0x40000000 and 0xBFC00000. Each byte doubles and wraps.
  const at::Tensor expected = at::tensor({0, 0, 0, 126, 0, 0, 0, -128, 0, 0, -128, 126}).to(at::kChar).view({1, 12});
  CHECK(difference(fast(at::tensor({0.0F, 1.0F, -2.5F}).view({1, 3})), expected).empty());
  CHECK(fast.is_whole());
}

TEST_CASE_METHOD(c10::InferenceMode, "reinterpret: exact bytes for any pair of element sizes", "[programs]") {
  const auto from = GENERATE(at::kByte, at::kShort, at::kHalf, at::kBFloat16, at::kFloat, at::kLong, at::kDouble);
  const auto to = GENERATE(at::kChar, at::kShort, at::kInt, at::kLong);
  const auto fast = compile<Unary>([=](const at::Tensor& x) { return programs::reinterpret(x, to); });
  for (const int64_t length : {24, 136, 72}) CHECK_THAT(fast, MatchesEagerOn((at::rand({3, length}) * 100).to(from)));
  CAPTURE(from, to, fast);
  CHECK(fast.is_whole());
  CHECK(fast.stats().compiles == 2);
  if (at::elementSize(from) == at::elementSize(to)) CHECK(fast.launches_per_call(1));
}

TEST_CASE_METHOD(c10::InferenceMode, "planar guidance: one kernel, and no repeat in memory", "[programs]") {
  const auto fast = compile<Unary>(programs::PlanarGuidance(8));
  CHECK_THAT(fast, MatchesEagerOn(programs::random_planes(1, 152, 44)));
  CAPTURE(fast);
  CHECK(fast.is_whole());
  CHECK(fast.launches_per_call(1));
  constexpr int64_t kSmallestRepeatBytes = sizeof(float) * 4 * 152 * 8 * 44;
  CHECK(fast.stats().memory_bytes < kSmallestRepeatBytes / 4);
}

TEST_CASE_METHOD(c10::InferenceMode, "planar guidance: two compiles serve every size above 1", "[programs]") {
  // When the symbols are made, sizes may equal each other, the ratio or the channel count, or keep their product.
  using Image = std::array<int64_t, 3>;
  const Image second =
      GENERATE(Image{3, 20, 31}, Image{2, 7, 3}, Image{4, 4, 4}, Image{8, 8, 8}, Image{2, 2, 2}, Image{2, 2, 16});
  const auto fast = compile<Unary>(programs::PlanarGuidance(8));
  for (const auto [b, h, w] : {Image{5, 3, 7}, second, {2, 152, 44}, {2, 2, 2}, {9, 2, 3}, {4, 8, 64}, {3, 17, 2}})
    CHECK_THAT(fast, MatchesEagerOn(programs::random_planes(b, h, w)));
  CAPTURE(second, fast);
  CHECK(fast.is_whole());
  CHECK(fast.launches_per_call(1));
  CHECK(fast.stats().compiles == 2);
}

TEST_CASE_METHOD(c10::InferenceMode, "self-attention: one graph, symbolic in batch and length", "[programs]") {
  const auto [hidden, heads] = GENERATE(std::pair(10, 5), std::pair(768, 12));
  const bool uses_einsum = GENERATE(false, true);
  const Dynamic policy = GENERATE(Dynamic::Auto, Dynamic::Always);
  const auto fast = compile(
      uses_einsum ? Unary(programs::EinsumAttention(hidden, heads)) : Unary(programs::BertAttention(hidden, heads)),
      {.dynamic = policy});
  for (const auto [batch, length] : {std::array{2, 7}, {3, 3}, {5, 2}, {2, 12}, {4, 5}, {2, 17}})
    CHECK_THAT(fast, MatchesEagerOn(at::randn({batch, length, hidden})));
  CAPTURE(hidden, uses_einsum, fast);
  CHECK(fast.is_whole());
  CHECK(fast.stats().compiles == (policy == Dynamic::Auto ? 2 : 1));
}

Unary take_by_tensor(at::ScalarType dtype, int64_t entry) {
  return [index = at::full({1}, entry, dtype)](const at::Tensor& x) { return programs::take_by_tensor(x, index); };
}

/// Calls `take` on a tensor of which only the pages under one entry can be read.
void check_reads_only(int64_t entry, const Unary& take, std::initializer_list<int64_t> row_counts) {
  const auto fast = compile(take);
  for (const int64_t rows : row_counts) {
    const GuardedPages pages(kGroups * rows * kRowLength * 4);
    const at::Tensor x = pages.at_start({kGroups, 1, rows, kRowLength}, at::kFloat);
    const at::Tensor chosen = at::rand({kGroups, 1, kRowLength});
    for (int64_t group = 0; group < kGroups; ++group) pages.open(x[group][0][entry]).copy_(chosen[group][0]);
    CHECK(fast(x).equal((chosen * 2 - 1).relu()));
  }
  CAPTURE(entry, fast);
  CHECK(fast.is_whole());
  CHECK(fast.launches_per_call(1));
  CHECK(fast.stats().compiles == 2);
}

void check_every_way_to_take_first(std::initializer_list<int64_t> row_counts) {
  check_reads_only(0, programs::take_first_by_select, row_counts);
  check_reads_only(0, programs::take_first_by_slices, row_counts);
  check_reads_only(0, take_by_tensor(at::kInt, 0), row_counts);
  check_reads_only(0, take_by_tensor(at::kLong, 0), row_counts);
}

TEST_CASE_METHOD(c10::InferenceMode, "take first: one kernel reads only the chosen rows", "[programs]") {
  check_every_way_to_take_first({32, 20, 45});
}

TEST_CASE_METHOD(c10::InferenceMode, "take first: right beyond 2^31 elements", "[programs]") {
  // One group alone is that large, so a stride, and an int32 entry times its stride, both need 64 bits.
  constexpr int64_t kRows = (int64_t{1} << 31) / kRowLength + 2;
  check_every_way_to_take_first({kRows, kRows + 1, 32});
  for (const at::ScalarType dtype : {at::kInt, at::kLong}) {
    check_reads_only(kRows - 1, take_by_tensor(dtype, kRows - 1), {kRows, kRows + 1});
    check_reads_only(-1, take_by_tensor(dtype, -1), {kRows, kRows + 1});
  }
}

void check_windows(const Subject<Binary>& fast, int64_t height, int64_t width) {
  const at::Tensor tokens = at::randn({2, height * width, WindowedRefiner::kChannels});
  const at::Tensor image_size = at::tensor({height, width}) * WindowedRefiner::kPatch;
  CAPTURE(height, width);
  CHECK_THAT(difference(fast(tokens, image_size), fast.original(tokens, image_size)), Equals(""));
}

std::vector<Event> rows_at(const std::vector<Event>& events, const std::string& file) {
  std::vector<Event> rows = events;
  std::erase_if(rows, [&](const Event& event) { return !event.where.starts_with(file); });
  return rows;
}

TEST_CASE_METHOD(c10::InferenceMode, "windows: symbolic after the first change", "[programs]") {
  const auto fast = compile<Binary>(WindowedRefiner(GENERATE(&correlation_forward, &correlation_operator)));
  check_windows(fast, 10, 16);
  check_windows(fast, 18, 25);  // The paddings and the numbers of windows change too.
  const int64_t compiles = fast.stats().compiles;
  for (const auto [height, width] : {std::array{9, 8}, {14, 21}, {13, 14}, {22, 11}, {15, 15}})
    check_windows(fast, height, width);
  CAPTURE(fast);
  CHECK(fast.stats().compiles == compiles);
  CHECK(fast.stats().recompiles == 3);
  CHECK(fast.avoids_reference());
}

TEST_CASE_METHOD(c10::InferenceMode, "windows: right on grids of one window or one row", "[programs]") {
  const auto fast = compile<Binary>(WindowedRefiner(correlation_forward));
  for (const auto [height, width] : {std::array{7, 7}, {3, 12}, {1, 1}, {8, 2}, {14, 14}, {1, 9}})
    check_windows(fast, height, width);
  CAPTURE(fast);
  CHECK(fast.avoids_reference());
}

TEST_CASE_METHOD(c10::InferenceMode, "windows: the extension as a function is one row of 20 breaks", "[programs]") {
  const auto fast = compile<Binary>(WindowedRefiner(correlation_forward));
  check_windows(fast, 10, 16);
  CAPTURE(fast);
  const Report report = fast.explain();
  const std::vector<Event> rows = rows_at(report.breaks, "correlation.cpp");
  REQUIRE(rows.size() == 1);
  CHECK(rows[0].count == 20);
  CHECK_THAT(rows[0].where, Matches(R"(correlation\.cpp:\d+ \(correlation_forward\))"));
  CHECK_THAT(rows[0].hint, ContainsSubstring("wick::eager"));
  CHECK(rows_at(report.breaks, "windows.h").size() == 1);  // The first item().
  CHECK(fast.stats().graph_breaks == 21);
  CHECK(fast.stats().fallback_ops == 0);
}

TEST_CASE_METHOD(c10::InferenceMode, "windows: the extension as an operator is one row of 20 fallbacks", "[programs]") {
  const auto fast = compile<Binary>(WindowedRefiner(correlation_operator));
  check_windows(fast, 10, 16);
  CAPTURE(fast);
  const Report report = fast.explain();
  REQUIRE(report.fallbacks.size() == 1);
  CHECK(report.fallbacks[0].count == 20);
  CHECK_THAT(report.fallbacks[0].what, ContainsSubstring("correlation::forward"));
  CHECK_THAT(report.fallbacks[0].where, Matches(R"(correlation\.cpp:\d+ \(correlation_operator\))"));
  CHECK(rows_at(report.breaks, "correlation.cpp").empty());
  CHECK(fast.stats().fallback_ops == 20);
}

TEST_CASE_METHOD(c10::InferenceMode, "a loop of 20 breaks around the extension compiles its body once", "[programs]") {
  const auto sample = GENERATE(&correlation_forward, &correlation_operator);
  const int64_t rows = GENERATE(5, 20'000);  // Memory that the extension has seen is copied only while it is small.
  const at::Tensor positions = at::rand({rows}) + 2;
  const auto fast = compile<Unary>([=](at::Tensor x) {
    for (int step = 0; step < 20; ++step) x = sample((x * 3 + 1).abs() / 2, positions, 2);
    return x;
  });
  CHECK_THAT(fast, MatchesEagerOn(at::rand({rows, 5})));
  CAPTURE(rows, fast);
  CHECK(fast.stats().compiles == 1);
  CHECK(fast.stats().graph_runs == 20);
  CHECK(fast.launches_per_call(20));
}

constexpr int kLineOfRead = __LINE__ + 1;
float read_total(const at::Tensor& x) { return x.sum().item<float>(); }

TEST_CASE_METHOD(c10::InferenceMode, "a break names the very line", "[programs]") {
  const auto fast = compile<Unary>([](const at::Tensor& x) { return x / read_total(x); });
  CHECK_THAT(fast, MatchesEagerOn(at::ones({4})));
  const Report report = fast.explain();
  REQUIRE(report.breaks.size() == 1);
  CHECK_THAT(report.breaks[0].where, Matches(c10::str(R"(programs\.cpp:)", kLineOfRead, R"( \(.*read_total\))")));
}

}  // namespace
}  // namespace wick::test
