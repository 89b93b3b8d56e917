// Products, attention and convolutions, and the work that models put around them.
#include <algorithm>
#include <array>
#include <cmath>

#include "recipes.h"

namespace wick::fuzz {
namespace {

using enum Accuracy;

// Beyond 150, only in large programs: those sizes cross the blocks that the caches call for.
constexpr int64_t kLongestSide = 2200;
constexpr int64_t kMostMultiplyAdds = 30'000'000;  // In a convolution, whose bound is slow to compute.

/// A size that stays the same from call to call, often beside a multiple of a tile's width.
int64_t width(Builder& b, int64_t most = kLongestSide) {
  const int64_t near_tile = b.pick({6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 144}) + b.between(-1, 1);
  const int64_t any = b.between(1, b.is_large() ? b.pick<int64_t>({450, 900, kLongestSide}) : 150);
  const auto size = b.pick<int64_t>({b.between(1, 9), near_tile, near_tile, any, b.is_large() ? any : near_tile});
  return (size - 1) % most + 1;
}

/// A size that may change.
int64_t length(Builder& b) { return b.pick<int64_t>({b.extent(), b.extent(), width(b)}); }

Ints joined(Ints first, const Ints& last) {
  first.insert(first.end(), last.begin(), last.end());
  return first;
}

Ints without_last(const Ints& sizes, int count) { return {sizes.begin(), sizes.end() - count}; }

Ints batch_sizes(Builder& b, int64_t rank) {
  Ints sizes(rank);
  for (int64_t& size : sizes) size = b.between(1, 3);
  return sizes;
}

Value tensor(Builder& b, Ints sizes, bool is_weight) {
  const bool transposes = b.percent(30) && sizes.size() >= 2;
  if (transposes) std::swap(sizes.back(), sizes[sizes.size() - 2]);
  const Value x = is_weight ? b.weight(sizes) : b.shaped(sizes, b.product_dtype());
  return transposes ? b.move("mT", {x}) : x;
}

Value activation(Builder& b, const Ints& sizes) { return tensor(b, sizes, false); }
Value parameter(Builder& b, const Ints& sizes) { return tensor(b, sizes, b.percent(75)); }
Argument bias(Builder& b, int64_t size) { return b.percent(70) ? Argument(parameter(b, {size})) : None{}; }

/// An earlier value of this rank, or else a new one of these sizes.
Value source(Builder& b, const Ints& sizes) {
  const std::optional<Value> found = b.find([&](const Value& x) {
    return x.dtype == b.product_dtype() && x.sizes.size() == sizes.size() && std::ranges::max(x.sizes) <= kLongestSide;
  });
  return b.percent(65) && found ? *found : activation(b, sizes);
}

Value matrices(Builder& b, int64_t rank) { return source(b, joined(batch_sizes(b, rank - 2), {length(b), width(b)})); }

int64_t columns_for(Builder& b, const Value& x) {
  const int64_t columns = width(b);
  b.require_room(product(without_last(x.sizes, 1)) * columns);
  return columns;
}

void add_epilogue(Builder& b, Value y) {
  while (b.percent(50)) {
    switch (b.below(5)) {
      case 0: y = b.call("relu", Extremum, {y}); break;
      case 1: y = b.call("gelu", Composed, {y}); break;
      case 2: y = b.call("mul.Scalar", Rounded, {y, b.number(b.product_dtype())}); break;
      case 3: y = b.call("add.Tensor", Rounded, {y, b.partner(y, true, b.product_dtype())}); break;
      default: y = b.call("add.Tensor", Rounded, {b.shaped(y.sizes, b.product_dtype()), y});
    }
  }
}

Value project(Builder& b, const Value& x, int64_t columns) {
  return b.call("linear", Product, {x, parameter(b, {columns, x.size(-1)}), bias(b, columns)});
}

/// Several on one input may be merged.
void linear(Builder& b) {
  const Value x = b.percent(5) ? activation(b, {width(b)}) : matrices(b, b.pick({2, 2, 3, 3, 4}));
  for (int count = b.pick({1, 1, 1, 2, 3}); count > 0; --count) add_epilogue(b, project(b, x, columns_for(b, x)));
}

void multiply(Builder& b) {
  const Value x = matrices(b, b.between(2, 3));
  const int64_t columns = columns_for(b, x);
  const Value y = parameter(b, joined(without_last(x.sizes, 2), {x.size(-1), columns}));
  if (b.percent(50)) return add_epilogue(b, b.call(x.rank() == 2 ? "mm" : "bmm", Product, {x, y}));
  const Ints whole = joined(without_last(x.sizes, 1), {columns});
  const Value addend = parameter(b, b.pick<Ints>({{columns}, {columns}, whole, {x.size(-2), 1}, {}}));
  const Number beta{b.pick({1.0, 1.0, 0.0, -0.5})};
  const Number alpha{b.pick({1.0, 1.0, 0.125, -1.7})};
  add_epilogue(b, b.call(x.rank() == 2 ? "addmm" : "baddbmm", Product, {addend, x, y, beta, alpha}));
}

void matmul(Builder& b) {
  const Value x = matrices(b, b.between(2, 4));
  const int64_t columns = columns_for(b, x);
  Ints batch(x.sizes.begin() + b.between(0, x.rank() - 2), x.sizes.end() - 2);
  for (int64_t& size : batch) size = b.percent(25) ? 1 : size;
  switch (b.below(6)) {
    case 0: return add_epilogue(b, b.call(x.rank() == 2 ? "mv" : "matmul", Product, {x, parameter(b, {x.size(-1)})}));
    case 1: return add_epilogue(b, b.call("matmul", Product, {parameter(b, {x.size(-2)}), x}));
    case 2:
      b.require_room(product(without_last(x.sizes, 2)) * columns * x.size(-1));
      return add_epilogue(b, b.call("matmul", Product, {parameter(b, joined(batch, {columns, x.size(-2)})), x}));
    default: add_epilogue(b, b.call("matmul", Product, {x, parameter(b, joined(batch, {x.size(-1), columns}))}));
  }
}

void einsum(Builder& b) {
  const std::string equation = b.pick({"bij,bjk->bik", "bij,bkj->bik", "bij,kj->bki", "bij,jk->ikb", "bij,bik->jk",
                                       "ibj,kbj->bik", "bij,bj->bi", "bihj,bkhj->bhik", "ij,k->ijk"});
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find('-');
  const Value x = matrices(b, static_cast<int64_t>(comma));
  const int64_t other = width(b, 50);
  const auto sizes_of = [&](const std::string& letters) {
    Ints sizes;
    for (const char letter : letters) sizes.push_back(letter == 'k' ? other : x.sizes[equation.find(letter)]);
    return sizes;
  };
  b.require_room(product(sizes_of(equation.substr(arrow + 2))));
  const Value y = parameter(b, sizes_of(equation.substr(comma + 1, arrow - comma - 1)));
  add_epilogue(b, b.call("einsum", Product, {equation, Values{x, y}}));
}

/// [batch, heads, positions, depth], often as a view of what a projection gives.
Value heads(Builder& b, const Ints& sizes) {
  if (b.percent(50)) return activation(b, sizes);
  const int64_t merged = sizes[1] * sizes[3];
  b.require_room(product(sizes));
  const Value x = b.percent(60) ? activation(b, {sizes[0], sizes[2], merged})
                                : project(b, activation(b, {sizes[0], sizes[2], width(b, 9)}), merged);
  return b.move("transpose.int", {b.move("reshape", {x, Ints{sizes[0], sizes[2], sizes[1], sizes[3]}}), 1, 2});
}

struct AttentionOperands {
  Value queries, keys, values;
  Ints mask_sizes;
};

AttentionOperands attention_operands(Builder& b, int64_t queries_per_key) {
  const int64_t batch = b.between(1, 2);
  const int64_t key_heads = b.between(1, 3);
  const int64_t rows = b.percent(15) ? 1 : length(b);
  const auto columns = b.pick<int64_t>({rows, length(b)});
  const int64_t depth = width(b, 65);
  const auto value_depth = b.pick<int64_t>({depth, depth, depth, width(b, 65)});
  const Ints scores{batch, key_heads * queries_per_key, rows, columns};
  b.require_room(product(without_last(scores, 1)) * std::max(columns, value_depth));
  return {heads(b, {batch, scores[1], rows, depth}), heads(b, {batch, key_heads, columns, depth}),
          heads(b, {batch, key_heads, columns, value_depth}),
          b.pick<Ints>({scores, {rows, columns}, {batch, 1, 1, columns}, {batch, 1, rows, columns}})};
}

Value additive_mask(Builder& b, const Ints& sizes) {
  const Value mask = activation(b, sizes);
  return b.percent(50) ? mask
                       : b.move("masked_fill.Scalar", {mask, selector(b.fresh(sizes, Dtype::Bool)), Number{-HUGE_VAL}});
}

void merge_heads(Builder& b, const Value& y) {
  if (b.percent(50)) return add_epilogue(b, y);
  b.move("flatten.using_ints", {b.move("transpose.int", {y, 1, 2}), 2});
}

void attention(Builder& b) {
  const int64_t queries_per_key = b.pick({1, 1, 1, 2, 3});
  const auto [queries, keys, values, mask_sizes] = attention_operands(b, queries_per_key);
  const int64_t kind = b.below(4);
  Argument mask = None{};
  if (kind == 0) mask = b.fresh(mask_sizes, Dtype::Bool);
  if (kind == 1) mask = additive_mask(b, mask_sizes);
  Argument scale = None{};
  if (b.percent(30)) scale = b.pick({1.0, 0.3, 0.01});
  merge_heads(b, b.call("scaled_dot_product_attention", Attention,
                        {queries, keys, values, mask, 0.0, kind == 2, scale, queries_per_key > 1}));
}

void attention_by_hand(Builder& b) {
  const auto [queries, keys, values, mask_sizes] = attention_operands(b, 1);
  const bool uses_einsum = b.percent(25);
  Value scores = uses_einsum ? b.call("einsum", Product, {"bhid,bhjd->bhij", Values{queries, keys}})
                             : b.call("matmul", Product, {queries, b.move("mT", {keys})});
  if (b.percent(80))
    scores = b.call(b.pick({"mul.Scalar", "div.Scalar"}), Rounded, {scores, Number{b.pick({0.3, 8.0})}});
  switch (b.below(4)) {
    case 0: scores = b.call("add.Tensor", Rounded, {scores, activation(b, mask_sizes)}); break;
    case 1:
      scores = b.move("masked_fill.Scalar", {scores, selector(b.fresh(mask_sizes, Dtype::Bool)), Number{-HUGE_VAL}});
      break;
    default: break;
  }
  const Value weights = b.call("softmax.int", Softmax, {scores, -1});
  merge_heads(b, uses_einsum ? b.call("einsum", Product, {"bhij,bhjd->bhid", Values{weights, values}})
                             : b.call("matmul", Product, {weights, values}));
}

Value channels_last_at_times(Builder& b, const Value& x) {
  return b.percent(30) && x.rank() == 4 ? b.move("contiguous", {x, Format::ChannelsLast}) : x;
}

Value images(Builder& b) {
  const auto channels = b.pick<int64_t>({b.between(1, 3), 8 * b.between(1, 6), width(b), width(b, 300)});
  const int64_t longest = (channels > 48 ? 9 : 20) * (b.is_large() ? 2 : 1);
  const auto side = [&] { return b.pick<int64_t>({(b.extent() - 1) % (2 * longest) + 1, b.between(1, longest)}); };
  const Ints sizes =
      b.percent(75) ? Ints{b.between(1, 2), channels, side(), side()} : Ints{b.between(1, 3), channels, length(b)};
  return channels_last_at_times(b, source(b, sizes));
}

Value convolve(Builder& b, const Value& x) {
  const int64_t channels = x.size(1);
  const auto groups = b.pick<int64_t>({1, 1, 1, 1, channels, std::gcd(channels, 12)});
  require(channels > 0);
  const int64_t filters =
      groups * (groups == channels && groups > 1 ? b.pick({1, 1, 1, 2}) : width(b, 300 / groups + 1));
  const bool is_usual = b.percent(50);  // As in a residual network.
  const int64_t usual_taps = b.pick({1, 3, 3});
  const int64_t usual_stride = b.pick({1, 1, 2});
  Ints taps;
  Ints strides;
  Ints padding;
  Ints dilation;
  int64_t elements = x.size(0) * filters;
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    taps.push_back(is_usual ? usual_taps : b.pick({1, 2, 3, 3, 4, 5, 7}));
    strides.push_back(is_usual ? usual_stride : b.pick({1, 1, 2, 3}));
    padding.push_back(is_usual ? usual_taps / 2 : b.between(0, 3));
    dilation.push_back(is_usual ? 1 : b.pick({1, 1, 2, 3}));
    elements *= (x.size(axis) + 2 * padding.back()) / strides.back();
  }
  b.require_room(elements);
  require(elements * product(taps) * channels / groups <= kMostMultiplyAdds);
  const Value weight = channels_last_at_times(b, parameter(b, joined({filters, channels / groups}, taps)));
  return b.call(x.rank() == 3 ? "conv1d" : "conv2d", Product,
                {x, weight, bias(b, filters), strides, padding, dilation, groups});
}

Value convolve_transposed(Builder& b, const Value& x) {
  const int64_t groups = b.percent(75) ? 1 : std::gcd(x.size(1), 12);
  const int64_t filters = width(b, 40);
  const int64_t axes = x.rank() - 2;
  const int64_t stride = b.between(1, 3);
  const Ints taps(axes, b.pick<int64_t>({stride, 2 * stride, b.between(1, 5)}));
  const int64_t padding = b.between(0, 2);
  require(std::all_of(x.sizes.begin() + 2, x.sizes.end(),
                      [&](int64_t size) { return (size - 1) * stride + taps[0] > 2 * padding; }));
  const int64_t growth = product(Ints(axes, stride + 1));
  require(x.size(1) > 0 && product(x.sizes) * filters * product(taps) <= kMostMultiplyAdds);
  b.require_room(product(x.sizes) / x.size(1) * filters * groups * growth);
  return b.call(axes == 1 ? "conv_transpose1d" : "conv_transpose2d.input", Product,
                {x, parameter(b, joined({x.size(1), filters}, taps)), bias(b, filters * groups), Ints(axes, stride),
                 Ints(axes, padding), Ints(axes, b.below(stride)), groups, Ints(axes, b.pick({1, 1, 2}))});
}

/// Frozen weights fold it into the convolution before it.
Value batch_norm(Builder& b, const Value& x) {
  const Ints channels{x.size(1)};
  const Value variance = b.weight(channels, /*is_positive=*/true);
  return b.call(
      "batch_norm", Normalized,
      {x, parameter(b, channels), parameter(b, channels), parameter(b, channels), variance, false, 0.1, 0.5, false});
}

void convolution(Builder& b) {
  Value x = images(b);
  for (int layers = b.pick({1, 1, 2}); layers > 0; --layers) {
    x = b.percent(20) ? convolve_transposed(b, x) : convolve(b, x);
    if (b.percent(30)) x = batch_norm(b, x);
    if (b.percent(30)) x = b.call("relu", Extremum, {x});
    if (b.percent(15) && x.rank() == 4) x = b.call("max_pool2d", Extremum, {x, Ints{3, 3}, Ints{2, 2}, Ints{1, 1}});
  }
  add_epilogue(b, x);
}

/// The commonest convolution, with enough channels and pixels for several pieces and blocks.
void convolution_3x3(Builder& b) {
  const int64_t longest = b.is_large() ? 30 : 11;
  const auto side = [&] { return 3 + b.extent() % longest; };
  const int64_t channels = 8 * b.between(2, b.is_large() ? 40 : 6);
  const int64_t filters = 15 + width(b, b.is_large() ? 200 : 50);
  const Value x = channels_last_at_times(b, b.shaped({b.between(1, 2), channels, side(), side()}, b.product_dtype()));
  require(product(x.sizes) * filters * 9 <= 2 * kMostMultiplyAdds);
  const Ints padding{b.pick({1, 1, 0, 2}), b.pick({1, 1, 0, 2})};
  const Value y =
      b.call("conv2d", Product, {x, b.weight({filters, channels, 3, 3}), bias(b, filters), Ints{1, 1}, padding});
  add_epilogue(b, b.percent(30) ? batch_norm(b, y) : y);
}

}  // namespace

std::span<const Recipe> product_recipes() {
  static constexpr auto kRecipes = std::to_array<Recipe>({
      {4, linear},
      {3, multiply},
      {2, matmul},
      {1, einsum},
      {3, attention},
      {2, attention_by_hand},
      {5, convolution},
      {2, convolution_3x3},
  });
  return kRecipes;
}

}  // namespace wick::fuzz
