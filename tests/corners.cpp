// Conditions that one line of the source decides, and that random programs seldom meet.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>

#include "support/scopes.h"
#include "support/subject.h"

namespace wick::test {
namespace {

using at::Tensor;

TEST_CASE("positions beyond 32 bits become the right reals", "[corners]") {
  const auto fast =
      compile([](int64_t first) { return at::arange(first, first + 20).to(at::kDouble); }, {.dynamic = Dynamic::Never});
  for (const int64_t first : {(1LL << 31) - 10, 1LL << 33, -(1LL << 31) - 10})
    CHECK(fast(first).equal(fast.original(first)));
}

TEST_CASE("an indexed write that accumulates adds each repeat", "[corners]") {
  const auto fast =
      compile([](const Tensor& x, const Tensor& ids) { return (x * 1).index_put_({ids}, at::ones({3}), true); });
  CHECK(fast(at::ones({3}), at::tensor({0L, 2L, 0L})).equal(at::tensor({3.0F, 1.0F, 2.0F})));
}

}  // namespace
}  // namespace wick::test
