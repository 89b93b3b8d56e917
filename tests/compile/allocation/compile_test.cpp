// Memory runs out at each allocation of a compile in turn.
#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>
#include <wick/wick.h>

#include <catch2/catch_test_macros.hpp>
#include <optional>

#include "failing_new.h"

namespace wick::test {
namespace {

using at::Tensor;

/// Its function arranges the failure as it returns, which is when its graph is compiled.
class Victim {
 public:
  Victim()
      : fast_(compile<Body>([this](const Tensor& x) {
          Tensor y = layer(x);
          if (failure_) fail_allocation_after(*std::exchange(failure_, std::nullopt));
          return y;
        })) {}

  /// Returns whether the call made that many allocations.
  bool call_and_fail(const Tensor& x, int64_t successes) {
    failure_ = successes;
    const Tensor y = fast_(x);
    const bool has_failed = stop_failing();
    REQUIRE(at::allclose(y, layer(x)));
    return has_failed;
  }

  void call(const Tensor& x) const { REQUIRE(at::allclose(fast_(x), layer(x))); }
  [[nodiscard]] Stats stats() const { return fast_.stats(); }
  [[nodiscard]] Report explain() const { return fast_.explain(); }
  void reset() { fast_.reset(); }

 private:
  using Body = std::function<Tensor(const Tensor&)>;

  static Tensor layer(const Tensor& x) { return at::cat({x.mm(x.t()).relu(), x - x.amax(1, true)}, 1); }

  std::optional<int64_t> failure_;
  Compiled<Body> fast_;
};

TEST_CASE_METHOD(c10::InferenceMode, "no allocation that fails in a compile comes out of the call") {
  const Tensor large = at::rand({9, 8});
  const Tensor small = at::rand({5, 8});
  int64_t successes = 0;
  for (bool has_failed = true; has_failed; ++successes) {
    CAPTURE(successes);
    Victim victim;
    victim.call(large);  // It leaves the next call nothing to allocate but a recompile.
    has_failed = victim.call_and_fail(small, successes);
    victim.call(large);
    victim.call(small);
    victim.reset();
    REQUIRE(victim.stats().memory_bytes == 0);
  }
  CHECK(successes > 100);
}

TEST_CASE_METHOD(c10::InferenceMode, "a graph that found no memory is reported, and compiled later") {
  const Tensor small = at::rand({5, 8});
  Victim victim;
  victim.call(at::rand({9, 8}));
  REQUIRE(victim.call_and_fail(small, 300));
  CHECK(victim.explain().notes.at(0).what == "memory ran out while a graph was compiled");
  victim.call(small);
  CHECK(victim.stats().compiles == 1);
  for (int call = 0; call < 20; ++call) victim.call(small);
  CHECK(victim.stats().compiles == 2);
}

}  // namespace
}  // namespace wick::test
