// Elements that lie further apart than 32 bits can say, in memory that is otherwise untouched.
#include <ATen/ATen.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "helpers/guarded_pages.h"
#include "helpers/subject.h"

namespace wick::test {
namespace {

using at::Tensor;
using Catch::Matchers::Equals;

/// A copy of a tensor whose first axis has the given stride. Only the pages under its elements can be touched.
class FarApart {
 public:
  FarApart(const Tensor& values, int64_t stride)
      : pages_(values.size(0) * stride * values.element_size()),
        tensor_(pages_.at_start({values.size(0), stride}, values.scalar_type())
                    .narrow(1, 0, values[0].numel())
                    .view(values.sizes())) {
    for (int64_t row = 0; row < values.size(0); ++row) pages_.open(tensor_[row]).copy_(values[row]);
  }

  [[nodiscard]] const Tensor& operator*() const { return tensor_; }

 private:
  GuardedPages pages_;
  Tensor tensor_;
};

/// In bytes. With the second, a vector begins below the limit of a displacement and ends above it.
constexpr std::array<int64_t, 6> kFarDistances{(1LL << 30) - 8, (1LL << 31) - 8, (1LL << 31) - 40,
                                               1LL << 31,       (1LL << 32) + 8, (1LL << 31) / 7 / 8 * 8};

TEST_CASE("two rows add up however far apart they are", "[strides]") {
  const at::ScalarType dtype = GENERATE(at::kDouble, at::kLong);
  const FarApart x(at::ones({2, 64}, dtype), (1 << 28) - 1);
  const auto fast = compile([](const Tensor& t) { return t[0] + t[1]; });
  CHECK(fast(*x).equal(at::full({64}, 2, dtype)));
  CHECK(fast.launches_per_call(1));
}

TEST_CASE("kernels read and write at any distance", "[strides]") {
  const std::vector<Unary> programs{
      [](const Tensor& x) { return x[0] + x[1] * x[7]; },
      [](const Tensor& x) { return x.flip(0)[0].flip(0) + x[-2]; },
      [](const Tensor& x) { return x.t().contiguous(); },
      [](const Tensor& x) { return x.select(1, 3).flip(0) + 1; },
      [](const Tensor& x) { return x.amax(0) + x.argmax(); },
      [](const Tensor& x) { return x.cumsum(0); },
      [](const Tensor& x) { return at::cat({x[1], x[7], x[0]}); },
      [](const Tensor& x) { return at::constant_pad_nd(x, {1, 2, 2, 1}); },
      [](const Tensor& x) { return x.gather(0, x.to(at::kLong) % 7); },
      [](const Tensor& x) { return x.index_select(0, x.select(1, 0).to(at::kInt)); },
      [](const Tensor& x) { return x[1].add_(x[0]).clone(); },
      [](const Tensor& x) { return x.select(1, 2).mul_(2).clone(); },
      [](const Tensor& x) { return x.index_copy_(0, at::arange(7, 5, -1), x.narrow(0, 0, 2) + 1).clone(); },
  };
  const at::ScalarType dtype = GENERATE(at::kByte, at::kShort, at::kFloat, at::kDouble);
  const Dynamic dynamic = GENERATE(Dynamic::Never, Dynamic::Always);
  for (size_t number = 0; number < programs.size(); ++number) {
    const auto fast = compile(programs[number], {.dynamic = dynamic});
    for (const int64_t distance : kFarDistances) {
      CAPTURE(dtype, dynamic, number, distance);
      const Tensor near = at::randint(17, {17, 75}, dtype);
      const FarApart far(near, distance / near.element_size());
      CHECK(fast(*far).equal(programs[number](near)));
      CHECK((*far).equal(near));
    }
    CHECK(fast.avoids_reference());
    CHECK(fast.stats().fallback_ops == 0);
  }
}

TEST_CASE("products read at any distance", "[strides]") {
  const int64_t distance = GENERATE((1LL << 31) - 8, (1LL << 32) + 4);
  const int64_t rows = GENERATE(1, 3, 8);
  const Tensor a = at::randint(9, {rows, 12}, at::kFloat);
  const Tensor b = at::randint(9, {12, 35}, at::kFloat);
  const FarApart a_by_rows(a, distance / 4);
  const FarApart a_by_columns(a.t(), distance / 4);
  const FarApart b_by_rows(b, distance / 4);
  const FarApart b_by_columns(b.t(), distance / 4);
  const Tensors weights{*b_by_rows, (*b_by_columns).t()};
  const auto fast = compile([](const Tensor& x, const Tensor& y) { return x.mm(y); },
                            {.freeze_weights = GENERATE(false, true), .weights = weights});
  for (const Tensor& left : {*a_by_rows, (*a_by_columns).t()}) {
    for (const Tensor& right : weights) CHECK(fast(left, right).equal(a.mm(b)));
  }
  CHECK(fast.is_whole());
}

TEST_CASE("convolutions, pools and attention read at any distance", "[strides]") {
  const Tensor filters = at::randn({16, 16, 3, 3});
  const auto as_image = [](const Tensor& x) { return x.permute({1, 3, 0, 2}); };
  const std::vector<Unary> programs{
      [&](const Tensor& x) { return at::conv2d(as_image(x), filters, {}, 1, 1); },
      [&](const Tensor& x) { return at::conv2d(as_image(x), filters.narrow(1, 0, 1), {}, 1, 1, 1, 16); },
      [&](const Tensor& x) { return at::max_pool2d(as_image(x), 3, 2, 1); },
      [&](const Tensor& x) { return at::upsample_bilinear2d(as_image(x), {13, 7}, false); },
      [&](const Tensor& x) { return at::group_norm(as_image(x), 2); },
      [](const Tensor& x) {
        const Tensor sequences = x.transpose(0, 2);
        return at::scaled_dot_product_attention(sequences, sequences, sequences);
      },
  };
  const Tensor near = at::randn({9, 2, 5, 16});
  const FarApart far(near, GENERATE((1LL << 29) - 2, (1LL << 32) + 1));
  for (size_t number = 0; number < programs.size(); ++number) {
    CAPTURE(number);
    const auto fast = compile(programs[number]);
    CHECK_THAT(difference(fast(*far).contiguous(), programs[number](near).contiguous()), Equals(""));
    CHECK(fast.is_whole());
  }
}

}  // namespace
}  // namespace wick::test
