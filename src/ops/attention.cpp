// scaled_dot_product_attention, where eager takes its fused kernel. It lowers to two products around a softmax, as
// attention that is written out does, and the scheduler runs either a few rows at a time.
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
    require(tensor.dtype == Dtype::F32, "only attention in float32 is compiled");
    require(tensor.rank() == 4 && !tensor.is_empty() && (tensor.strides.back() == 1 || tensor.sizes.back() == 1));
  }
  require(std::ranges::equal(key.sizes, args.tensor(kValue).sizes) && key.sizes[kBatch] == query.sizes[kBatch] &&
              key.sizes[kFeature] == query.sizes[kFeature] && query.sizes[kHead] % key.sizes[kHead] == 0,
          "the sizes do not match");
  // The scheduler must see that the groups make up the heads, which it could not if both were symbols.
  if (query.sizes[kHead] != key.sizes[kHead]) require(query.sizes[kHead].fixed() > key.sizes[kHead].fixed());
  require(args.scalar(kDropout).hint() == 0, "it drops weights at random");
  const auto scale = static_cast<float>(args.has(kScale) ? args.scalar(kScale).hint() : 1);
  require(std::isnormal(scale) && scale > 0, "the scale is unusual");
  if (args.has(kMask)) {
    const Tensor& mask = args.tensor(kMask);
    require(mask.dtype == Dtype::F32 && (mask.rank() == 2 || mask.rank() == 4) && !args.is_set(kIsCausal));
    expanded(mask, score_sizes(args));
  }
  const Layout& output = results.add(dense_like(query, Dtype::F32));
  require(output.strides.back() == 1 || output.sizes.back() == 1);

  Layout& log_sums = results.add(dense(Dtype::F32, {query.sizes[kBatch], query.sizes[kPosition], query.sizes[kHead]}));
  swap_axes(log_sums, kHead, kPosition);
}

/// Splits the heads into groups that share a key and a value.
View grouped(const Operands& args, View view, bool is_shared) {
  const Size heads = args.tensor(kQuery).sizes[kHead];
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
  return args.has(kMask) ? score + l.element(kMask, index) : score;
}

/// A row that is wholly masked has weights of zero.
View softmax(const Operands& args, Lowering& l, const View& products) {
  const Sizes& sizes = products.layout.sizes;
  const Reducer row(sizes, AxisSet().set(kFeature));
  const auto score = [&](const Index& index) { return score_at(args, l, products, index); };
  const View shift = row.partial(l, [&](const Index& index) {
    const Value greatest = row.at(l, index, ir::Op::GreatestNumber, score);
    return select(equal(greatest, -ir::kInfinity), 0, greatest);
  });
  const View powers = l.temporary(
      sizes, [&](const Index& index) { return ir::exp_of_nonpositive(score(index) - l.load(shift, index)); });
  const View total = row.partial(l, [&](const Index& at) {
    const Value sum =
        cast(row.at(l, at, ir::Op::Sum, [&](const Index& index) { return l.load(powers, index); }), Dtype::F32);
    return select(equal(sum, 0), 1, sum);
  });
  l.define(1, [&](const Index& index) {
    return l.load(shift, row.full_index(index)) + ir::log(l.load(total, row.full_index(index)));
  });
  return l.temporary(sizes, [&](const Index& index) { return l.load(powers, index) * (1 / l.load(total, index)); });
}

void lower_attention(const Operands& args, Lowering& l) {
  const bool is_causal = args.is_set(kIsCausal);
  View keys = l.view(kKey);
  swap_axes(keys.layout, kPosition, kFeature);
  const View products = l.allocate(dense(Dtype::F32, score_sizes(args)));
  l.multiply({.target = grouped(args, products, false),
              .left = grouped(args, l.view(kQuery), false),
              .right = grouped(args, keys, true),
              .is_causal = is_causal});
  // Where eager has NaN and infinities depends on the blocks of its kernel, so those results are left to it.
  l.multiply({.target = grouped(args, l.unwritten_result(), false),
              .left = grouped(args, softmax(args, l, products), false),
              .right = grouped(args, l.view(kValue), true),
              .is_causal = is_causal,
              .finite_rows = INT64_MAX});
}

}  // namespace

void add_attention(Table& table) {
  table.add("_scaled_dot_product_flash_attention_for_cpu", attention_shape, lower_attention);
}

}  // namespace wick::ops
