// embedding_bag. Its last three results serve the backward pass, and have the sizes that eager happens to give them.
#include "ops/positions.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

using native::Bag;

enum BagPlace : uint8_t { kTable, kRows, kStarts, kBagMode = 4, kRowWeights = 6, kEndsWithEnd, kSkippedRow };

Bag bag_kind(const Operands& args) {
  const int64_t mode = args.size(kBagMode).fixed();
  require(mode >= 0 && mode <= static_cast<int64_t>(Bag::Greatest));
  return static_cast<Bag>(mode);
}

Size bag_count(const Operands& args) { return args.tensor(kStarts).sizes[0] - (args.is_set(kEndsWithEnd) ? 1 : 0); }

void check_bags(const Operands& args, Results& results) {
  const Tensor& table = args.tensor(kTable);
  const Tensor& rows = args.tensor(kRows);
  const Tensor& starts = args.tensor(kStarts);
  require(table.rank() == 2 && rows.rank() == 1 && starts.rank() == 1 && bag_count(args) > 0 && !table.is_empty());
  require(table.dtype == Dtype::F32 || table.dtype == Dtype::F64, "it accumulates in a narrow dtype");
  require(table.strides[1] == 1, "the table's rows are not contiguous");
  require(starts.dtype == Dtype::I64 || starts.dtype == Dtype::I32);
  require(!rows.is_empty(), "a tensor is empty");
  if (args.has(kRowWeights)) {
    const Tensor& weights = args.tensor(kRowWeights);
    require(bag_kind(args) == Bag::Sum && weights.dtype == table.dtype &&
            std::ranges::equal(weights.sizes, rows.sizes));
  }
  check_positions(args, args.id(kRows), 0, false, results);
  results.require({.tensor = args.id(kStarts),
                   .low = 0,
                   .high = rows.sizes[0] + 1,
                   .order = args.is_set(kEndsWithEnd) ? Precondition::Order::LowToHigh : Precondition::Order::FromLow});
}

void bags_shape(bool is_forward_only, const Operands& args, Results& results) {
  check_bags(args, results);
  const Tensor& table = args.tensor(kTable);
  const Bag kind = bag_kind(args);
  const Dtype integer = args.tensor(kRows).dtype == args.tensor(kStarts).dtype ? args.tensor(kRows).dtype : Dtype::I64;
  const bool takes_shortcut = kind == Bag::Sum && table.dtype == Dtype::F32 && args.size(kSkippedRow) < 0 &&
                              (!args.has(kRowWeights) || args.tensor(kRowWeights).strides[0] == 1);
  const Size counts = kind == Bag::Sum && is_forward_only ? args.tensor(kStarts).sizes[0] : bag_count(args);
  results.add(dense(table.dtype, {bag_count(args), table.sizes[1]}));
  results.add(dense(integer, {takes_shortcut ? 0 : args.tensor(kRows).sizes[0]}));
  results.add(dense(integer, {counts}));
  results.add(dense(integer, kind == Bag::Greatest ? Sizes{counts, table.sizes[1]} : Sizes{counts}));
}

void lower_bags(const Operands& args, Lowering& l) {
  constexpr auto kFill = ir::Invocation::Kind::Fill;
  const Bag kind = bag_kind(args);
  const View starts = l.plain(kStarts, Dtype::I64);
  const View counts = l.allocate(dense(Dtype::I64, {bag_count(args)}));
  ir::Invocation call{.callee = &native::kBags,
                      .operands = {l.view(kTable), l.plain(kRows, Dtype::I64), starts},
                      .numbers = {static_cast<int64_t>(kind), args.size(kSkippedRow)},
                      .results = {l.unwritten_result(), counts},
                      .kind = kFill};
  if (args.has(kRowWeights)) call.operands.push_back(l.plain(kRowWeights, l.result().dtype));
  if (kind == Bag::Greatest) call.results.push_back(l.allocate(dense(Dtype::I64, l.result().sizes)));
  l.invoke(call);

  const View numbers = l.allocate(dense(Dtype::I64, args.tensor(kRows).sizes));
  l.invoke({.callee = &native::kBagNumbers, .operands = {starts}, .results = {numbers}, .kind = kFill});
  l.define(1, [&](const Index& at) { return l.load(numbers, at); });
  l.define(2, [&](const Index& at) { return kind == Bag::Sum ? l.position(0) : l.load(counts, at); });
  l.define(3, [&](const Index& at) { return kind == Bag::Sum ? l.position(0) : l.load(call.results.back(), at); });
}

}  // namespace

void add_bags(Table& table) {
  table.add("_embedding_bag", std::bind_front(bags_shape, false), lower_bags);
  table.add("_embedding_bag_forward_only", std::bind_front(bags_shape, true), lower_bags);
}

}  // namespace wick::ops
