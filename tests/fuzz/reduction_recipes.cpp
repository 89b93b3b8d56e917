// Reductions, norms, pools and products.
#include <array>

#include "recipes.h"

namespace wick::fuzz {
namespace {

using enum Accuracy;

Value reduce(Builder& b, const Value& x, const Ints& axes, bool keeps) {
  switch (b.below(is_real(x.dtype) ? 16 : 9)) {
    case 0:
    case 1:
    case 2: return b.call("sum.dim_IntList", Sum, {x, axes, keeps});
    case 3:
    case 4: return b.call(b.pick({"amax", "amin"}), Extremum, {x, axes, keeps});
    case 5: return b.call(b.pick({"max.dim", "min.dim"}), Extremum, {x, b.axis(x), keeps});
    case 6: return b.call(b.pick({"argmax", "argmin"}), Stepwise, {x, b.axis(x), keeps});
    case 7: return b.call(b.pick({"any.dims", "all.dims"}), Stepwise, {x, axes, keeps});
    case 8: return b.call("sum.dim_IntList", Sum, {x, axes, keeps, is_real(x.dtype) ? Dtype::F64 : b.dtype()});
    case 9:
    case 10:
    case 11: return b.call("mean.dim", Sum, {x, axes, keeps});
    case 12: return b.call("var.correction", Variance, {x, axes, Number{b.between(0, 1)}, keeps});
    case 13: return b.call("std.correction", Deviation, {x, axes, Number{b.between(0, 1)}, keeps});
    case 14: return b.call("logsumexp", LogSum, {x, axes, keeps});
    default: return b.call("linalg_vector_norm", Sum, {x, Number{b.pick({1.0, 2.0, 2.0})}, axes, keeps});
  }
}

void reduce_axes(Builder& b) {
  const Value x = b.any(b.percent(95) ? 1 : 0);
  const Ints axes = b.axes(x);
  reduce(b, x, axes, b.percent(50));
}

void reduce_and_broadcast(Builder& b) {
  const Value x = b.any(1);
  const Value reduced = reduce(b, x, b.axes(x), true);
  b.call(b.pick({"sub.Tensor", "mul.Tensor", "add.Tensor"}), Rounded,
         {b.percent(70) ? x : b.shaped(x.sizes, x.dtype), reduced});
}

/// Two passes share a loop variable, along axes that are long enough to be added up in blocks.
void reduce_twice(Builder& b) {
  const Ints sizes{b.between(14, 42), b.between(7, 26)};
  const Value x = b.percent(50) ? b.any(1) : b.shaped(sizes, b.real_dtype());
  const Ints axes = b.axes(x);
  const Value reduced = reduce(b, x, axes, true);
  reduce(b, b.call(b.pick({"sub.Tensor", "mul.Tensor"}), Rounded, {x, reduced}), axes, true);
}

void reduce_all(Builder& b) {
  const Value x = b.any();
  switch (b.below(4)) {
    case 0: b.call(b.pick({"max", "min"}), Extremum, {x}); break;
    case 1: b.call(b.pick({"argmax", "argmin", "any", "all"}), Stepwise, {x}); break;
    default: b.call(is_real(x.dtype) && b.percent(50) ? "mean" : "sum", Sum, {x});
  }
}

void softmax(Builder& b) {
  const Value x = b.real(1);
  const bool is_log = b.percent(30);
  b.call(is_log ? "log_softmax.int" : "softmax.int", is_log ? LogSum : Softmax, {x, b.axis(x)});
}

void cumsum(Builder& b) {
  const Value x = b.any();
  b.call("cumsum", Sum, {x, b.axis(x)});
}

void order(Builder& b) {
  const Value x = b.any(1);
  const int64_t axis = b.axis(x);
  switch (b.below(4)) {
    case 0: b.call("sort", Stepwise, {x, axis, b.percent(50)}); break;
    case 1: b.call("topk", Stepwise, {x, std::min(b.between(1, 3), x.size(axis)), axis}); break;
    case 2:
      b.call("median.dim", Stepwise, {b.move("contiguous", {x}), axis});
      break;  // Eager crashes if it is expanded.
    default: b.call(b.pick({"cummax", "cummin"}), Stepwise, {x, axis});
  }
}

void normalize(Builder& b) {
  const Value x = b.real(2);
  const auto affine = [&](const Ints& sizes) { return b.percent(60) ? Argument(b.shaped(sizes, x.dtype)) : None{}; };
  const Ints row(x.sizes.end() - b.pick({1, 1, 2}), x.sizes.end());
  const Ints channels{x.size(1)};
  // The bound on the error grows with 1 / sqrt(epsilon).
  const double epsilon = b.pick({0.5, 0.1, 0.01});
  switch (b.below(7)) {
    case 0: b.call("rms_norm", Normalized, {x, row, affine(row), epsilon}); break;
    case 1: {
      const auto groups = b.pick<int64_t>({1, x.size(1) % 2 == 0 ? 2 : 1, x.size(1)});
      require(groups > 0);
      b.call("group_norm", Normalized, {x, groups, affine(channels), affine(channels), epsilon});
      break;
    }
    case 2:
      require(x.rank() > 2 && x.numel() > 0);
      b.call("instance_norm", Normalized,
             {x, affine(channels), affine(channels), None{}, None{}, true, 0.1, epsilon, false});
      break;
    case 3: {
      const Value variance = b.call("abs", Rounded, {b.shaped(channels, x.dtype)});
      b.call(
          "batch_norm", Normalized,
          {x, affine(channels), affine(channels), b.shaped(channels, x.dtype), variance, false, 0.1, epsilon, false});
      break;
    }
    default: b.call("layer_norm", Normalized, {x, row, affine(row), affine(row), epsilon});
  }
}

/// A batch of rows or of images.
Value pool_operand(Builder& b) {
  const Value x = b.real(3);
  require(x.rank() <= 4);
  return x;
}

Ints per_spatial_axis(const Value& x, const std::function<int64_t(int64_t)>& make) {
  Ints items;
  for (int64_t axis = 2; axis < x.rank(); ++axis) items.push_back(make(x.size(axis)));
  return items;
}

void pool(Builder& b) {
  const Value x = pool_operand(b);
  const std::string suffix = x.rank() == 3 ? "1d" : "2d";
  const auto draw = [&](int64_t least, int64_t most) {
    return per_spatial_axis(x, [&](int64_t) { return b.between(least, most); });
  };
  switch (b.below(3)) {
    case 0:
      b.call("max_pool" + suffix, Extremum, {x, draw(2, 3), draw(1, 3), draw(0, 1), draw(1, 2), b.percent(30)});
      break;
    case 1:
      b.call("avg_pool" + suffix, Sum, {x, draw(2, 3), draw(1, 3), draw(0, 1), b.percent(30), b.percent(50)});
      break;
    default: b.require_room(x.size(0) * x.size(1) * 16); b.call("adaptive_avg_pool" + suffix, Sum, {x, draw(1, 4)});
  }
}

void upsample(Builder& b) {
  const Value x = pool_operand(b);
  const Ints sizes =
      per_spatial_axis(x, [&](int64_t size) { return b.pick({2 * size, size + 1, 3 * size, b.extent()}); });
  b.require_room(x.size(0) * x.size(1) * product(sizes));
  if (x.rank() == 4 && b.percent(60)) {
    b.call("upsample_bilinear2d", Interpolated, {x, sizes, b.percent(50)});
  } else {
    // Eager may pick other neighbours in f64, where the bounds are, unless the scale is exact.
    const bool doubles = sizes == per_spatial_axis(x, [](int64_t size) { return 2 * size; });
    b.call(x.rank() == 3 ? "upsample_nearest1d" : "upsample_nearest2d", doubles ? Moved : Stepwise, {x, sizes});
  }
}

void plain_product(Builder& b) {
  const Value x = b.of_rank(b.pick({2, 2, 3}), Dtype::F32);
  Ints sizes = x.sizes;
  sizes[x.rank() - 2] = x.size(-1);
  sizes.back() = b.extent();
  const Value y = b.percent(25) ? b.move("mT", {x}) : b.shaped(sizes, Dtype::F32);
  b.require_room(product(Ints(x.sizes.begin(), x.sizes.end() - 1)) * y.size(-1));
  if (x.rank() == 2 && b.percent(30)) {
    b.call("addmm", Product, {b.shaped({y.size(1)}, Dtype::F32), x, y});
  } else {
    b.call(b.percent(30) ? "matmul" : x.rank() == 2 ? "mm" : "bmm", Product, {x, y});
  }
}

}  // namespace

std::span<const Recipe> reduction_recipes() {
  static constexpr auto kRecipes = std::to_array<Recipe>({
      {20, reduce_axes},
      {18, reduce_and_broadcast},
      {6, reduce_twice},
      {3, reduce_all},
      {10, softmax},
      {4, cumsum},
      {3, order},
      {7, normalize},
      {4, pool},
      {2, upsample},
      {4, plain_product},
  });
  return kRecipes;
}

}  // namespace wick::fuzz
