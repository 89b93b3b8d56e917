// explain() and the log, in a program that runs for long and is watched.
#include <ATen/ATen.h>
#include <dlfcn.h>

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/scopes.h"
#include "helpers/subject.h"

namespace {

std::atomic<int64_t> looked_up_addresses = 0;

}  // namespace

/// The way from an address to its line of source starts here.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int dladdr1(const void* address, Dl_info* info, void** extra, int flags) noexcept {
  static const auto real = reinterpret_cast<decltype(&dladdr1)>(dlsym(RTLD_NEXT, "dladdr1"));
  ++looked_up_addresses;
  return real(address, info, extra, flags);
}

namespace wick::test {

TEST_CASE("explain looks up each call site once, however often it is polled", "[report]") {
  const auto fast = test::compile([](const at::Tensor& x) {
    const at::Tensor scaled = x * (x + 1).sum().item<float>();
    return std::get<0>(scaled.frexp()) + 1;
  });
  const int64_t at_start = looked_up_addresses;
  for (int call = 0; call < 2; ++call) fast(at::ones({4}));
  CHECK(looked_up_addresses == at_start);  // Calls leave that to whoever asks.

  const Report first = fast.explain();
  const int64_t after_first = looked_up_addresses;
  REQUIRE(after_first > at_start);
  const Report second = fast.explain();
  CHECK(looked_up_addresses == after_first);
  CHECK_THAT(second.breaks.at(0).where, Catch::Matchers::StartsWith("monitoring.cpp:"));
  CHECK(second.breaks.at(0).where == first.breaks.at(0).where);
  CHECK(second.fallbacks.at(0).where == first.fallbacks.at(0).where);
  CHECK(second.fallbacks.at(0).where != second.breaks.at(0).where);
}

TEST_CASE("explain counts the breaks of one line together", "[report]") {
  const auto fast = test::compile(
      [](const at::Tensor& x) { return x * ((x + 1).sum().item<float>() + (x + 2).sum().item<float>()); });
  for (int call = 0; call < 3; ++call) fast(at::ones({4}));
  const Report report = fast.explain();
  REQUIRE(report.breaks.size() == 1);
  CHECK(report.breaks[0].count == 6);
}

namespace {
[[gnu::always_inline]] inline float inlined_total(const at::Tensor& x) { return x.sum().item<float>(); }
}  // namespace

TEST_CASE("explain names an inlined function and a lambda", "[report]") {
  const auto fast = test::compile([](const at::Tensor& x) {
    const at::Tensor scaled = x * inlined_total(x);
    return scaled * scaled.amax().item<float>();
  });
  fast(at::ones({4}));
  const Report report = fast.explain();
  CHECK_THAT(report.breaks.at(0).where, Catch::Matchers::EndsWith("inlined_total)"));
  CHECK_THAT(report.breaks.at(1).where, Catch::Matchers::EndsWith("(a lambda)"));
}

}  // namespace wick::test
