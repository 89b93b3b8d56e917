// scaled_dot_product_attention, where eager takes its fused kernel.
#include "ir/math.h"
#include "ops/lowering.h"
#include "ops/reducer.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

enum AttentionPlace : uint8_t { kQuery, kKey, kValue, kDropout, kIsCausal, kMask, kScale };
enum AttentionAxis : uint8_t { kBatch, kHead, kPosition, kFeature };

Sizes score_sizes(const Operands& args) {
  Sizes sizes = args.tensor(kQuery).sizes;
  sizes.back() = args.tensor(kKey).sizes[kPosition];
  return sizes;
}

void attention_shape(const Operands& args, Results& results) {
  const Tensor& query = args.tensor(kQuery);
  const Tensor& key = args.tensor(kKey);
  for (const AttentionPlace place : {kQuery, kKey, kValue}) {
    const Tensor& tensor = args.tensor(place);
    require(tensor.dtype == query.dtype, "the dtypes differ");
    require(tensor.rank() == 4 && !tensor.is_empty() && (tensor.strides.back() == 1 || tensor.sizes.back() == 1));
  }
  require(std::ranges::equal(key.sizes, args.tensor(kValue).sizes) && key.sizes[kBatch] == query.sizes[kBatch] &&
              key.sizes[kFeature] == query.sizes[kFeature] && query.sizes[kHead] % key.sizes[kHead] == 0,
          "the sizes do not match");
  args.require_multipliable(query.dtype, product(score_sizes(args)), query.sizes[kFeature]);
  // The scheduler must see that the groups make up the heads, which it could not if both were symbols.
  if (query.sizes[kHead] != key.sizes[kHead]) require(query.sizes[kHead].fixed() > key.sizes[kHead].fixed());
  require(args.scalar(kDropout).hint() == 0, "it drops weights at random");
  const auto scale = static_cast<float>(args.has(kScale) ? args.scalar(kScale).hint() : 1);
  require(std::isnormal(scale) && scale > 0, "the scale is unusual");
  if (args.has(kMask)) {
    const Tensor& mask = args.tensor(kMask);
    require((mask.dtype == Dtype::F32 || mask.dtype == query.dtype) && (mask.rank() == 2 || mask.rank() == 4) &&
            !args.is_set(kIsCausal));
    expanded(mask, score_sizes(args));
  }
  const Layout& output = results.add(dense_like(query, query.dtype));
  require(output.strides.back() == 1 || output.sizes.back() == 1);

  Layout& log_sums = results.add(dense(Dtype::F32, {query.sizes[kBatch], query.sizes[kPosition], query.sizes[kHead]}));
  swap_axes(log_sums, kHead, kPosition);
}

/// Splits the heads into groups that share a key and a value.
View grouped(const Operands& args, View view, bool is_shared) {
  const Size heads = is_shared ? args.tensor(kQuery).sizes[kHead] : view.layout.sizes[kHead];
  const Size groups = args.tensor(kKey).sizes[kHead];
  const Size members = heads == groups ? 1 : heads / groups;
  Layout& layout = view.layout;
  layout.sizes[kHead] = heads / members;
  layout.sizes.insert(kHead + 1, members);
  layout.strides.insert(kHead + 1, is_shared ? 0 : layout.strides[kHead]);
  if (!is_shared) layout.strides[kHead] *= members;
  return view;
}

Value score_at(const Operands& args, Lowering& l, const View& products, const Index& index) {
  const Value scale = args.has(kScale) ? l.scalar(kScale, Dtype::F64)
                                       : 1 / sqrt(cast(l.position(args.tensor(kQuery).sizes[kFeature]), Dtype::F64));
  const Value score = l.load(products, index) * cast(scale, Dtype::F32);
  if (args.is_set(kIsCausal)) return select(l.holds(index[kPosition] - index.back()), score, -ir::kInfinity);
  return args.has(kMask) ? score + widen(l.element(kMask, index)) : score;
}

/// One row's softmax, as an expression of its scores. A row that is wholly masked has weights of zero.
class SoftmaxRow {
 public:
  SoftmaxRow(const Operands& args, Lowering& l, const View& products, const Index& at)
      : args_(args), l_(l), products_(products) {
    const Reducer row(products.layout.sizes, AxisSet().set(kFeature));
    const Value greatest =
        row.at(l, at, ir::Op::GreatestNumber, [&](const Index& index) { return score_at(args, l, products, index); });
    shift_ = select(equal(greatest, -ir::kInfinity), 0, greatest);
    const Value sum = cast(row.at(l, at, ir::Op::Sum, [&](const Index& index) { return power(index); }), Dtype::F32);
    total_ = select(equal(sum, 0), 1, sum);
  }

  [[nodiscard]] Value weight(const Index& index) const { return power(index) * (1 / total_); }
  [[nodiscard]] Value log_sum() const { return shift_ + ir::log(total_); }

 private:
  [[nodiscard]] Value power(const Index& index) const {
    return ir::exp_of_nonpositive(score_at(args_, l_, products_, index) - shift_);
  }

  const Operands& args_;
  Lowering& l_;
  const View& products_;
  Value shift_;
  Value total_;
};

void lower_attention(const Operands& args, Lowering& l) {
  Sizes sizes = score_sizes(args);
  for (Size& size : sizes) size = size == 1 ? 1 : size;  // Such an axis gets no loop, which the scheduler must see.
  const View queries = l.widened(l.view(kQuery));
  View keys = l.view(kKey);
  swap_axes(keys.layout, kPosition, kFeature);
  const auto scores_in = [&](const View& products) {
    return ir::ProductOf<View>{grouped(args, products, false), grouped(args, queries, false),
                               grouped(args, keys, true)};
  };

  const View products = l.allocate(dense(Dtype::F32, sizes));
  View mixed = l.unwritten_result();
  const bool is_rounded = is_half(std::exchange(mixed.layout.dtype, Dtype::F32));
  if (is_rounded) mixed = l.allocate(mixed.layout);
  const View weights =
      l.temporary(sizes, [&](const Index& index) { return SoftmaxRow(args, l, products, index).weight(index); });
  // Where eager has NaN and infinities depends on the blocks of its kernel, so those results are left to it.
  l.attend(scores_in(products),
           {.target = grouped(args, mixed, false),
            .left = grouped(args, weights, false),
            .right = grouped(args, l.view(kValue), true),
            .form = {.finite_rows = INT64_MAX}},
           args.is_set(kIsCausal));
  if (is_rounded) l.define([&](const Index& index) { return l.load(mixed, index); });

  // Only a backward pass wants the second result, so these stages are all but always dropped.
  const View again = l.allocate(products.layout);
  l.multiply(scores_in(again));
  l.define(1, [&](const Index& index) { return SoftmaxRow(args, l, again, index).log_sum(); });
}

}  // namespace

void add_attention(Table& table) {
  table.add("_scaled_dot_product_flash_attention_for_cpu", attention_shape, lower_attention);
}

}  // namespace wick::ops
