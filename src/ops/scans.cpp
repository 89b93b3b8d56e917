// Cumulative operators. A sum is part of a kernel, and the others are a loop of src/native.
#include "native/loops.h"
#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

using native::Scan;

void cumsum_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  wrap_axis(args.flag(1), self.rank());
  const Dtype dtype = args.dtype(2).value_or(is_float(self.dtype) ? self.dtype : Dtype::I64);
  require(dtype != Dtype::Bool, "it sums booleans as booleans");
  results.add(dense(dtype, self.sizes));
}

Value cumulative_sum(const Operands& args, Lowering& l, const Index& index) {
  const Value x =
      cast(cast(l.element(0, index), l.result().dtype), is_float(l.result().dtype) ? Dtype::F64 : Dtype::I64);
  const Size along = index.empty() ? 0 : index[args.axis(1, index.size())];
  return along.is(0) ? x : running_sum(x, along);
}

void add_cumsum(Table& table) {
  table.add("cumsum", cumsum_shape, [](const Operands& args, Lowering& l) {
    l.define([&](const Index& index) { return cumulative_sum(args, l, index); });
  });
  const auto in_place_shape = [](const Operands& args, Results& results) {
    const Tensor& self = args.tensor(0);
    wrap_axis(args.flag(1), self.rank());
    require(self.dtype != Dtype::Bool, "it sums booleans as booleans");
    require(args.dtype(2).value_or(self.dtype) == self.dtype, "its dtype is not supported");
    results.add(self);
  };
  const auto lower_in_place = [](const Operands& args, Lowering& l) {
    const View sums = l.temporary(l.result().sizes, [&](const Index& index) { return cumulative_sum(args, l, index); });
    l.define([&](const Index& index) { return l.load(sums, index); });
  };
  table.add("cumsum_", in_place_shape, lower_in_place).effect = Effect::Write;
}

View around_axis(View view, int axis) {
  Sizes sizes(3, 1);
  for (int other = 0; other < view.layout.rank(); ++other)
    sizes[other < axis ? 0 : (other == axis ? 1 : 2)] *= view.layout.sizes[other];
  view.layout.sizes = sizes;
  view.layout.strides = {sizes[1] * sizes[2], sizes[2], 1};
  return view;
}

void lower_scan(Scan scan, const Operands& args, Lowering& l) {
  const int axis = args.axis(1, args.tensor(0).rank());
  const Dtype dtype = l.result().dtype;
  const bool is_narrow = arithmetic_type(dtype) != dtype;
  const View source =
      is_narrow ? l.stored(l.result().sizes, [&](const Index& at) { return widen(cast(l.element(0, at), dtype)); })
                : l.plain(0, dtype);
  const View totals = is_narrow ? l.allocate(source.layout) : l.unwritten_result();
  ir::Invocation call{.callee = &native::kScan,
                      .operands = {around_axis(source, axis)},
                      .numbers = {static_cast<int64_t>(scan)},
                      .results = {totals},
                      .kind = ir::Invocation::Kind::Fill};
  if (scan >= Scan::Greatest) call.results.push_back(l.unwritten_result(1));
  l.invoke(std::move(call));
  if (is_narrow) l.define([&](const Index& at) { return l.load(totals, at); });
}

void cumprod_shape(const Operands& args, Results& results) {
  require(!is_half(args.dtype(2).value_or(args.tensor(0).dtype)), "it accumulates in a narrow dtype");
  cumsum_shape(args, results);
}

void running_extreme_shape(const Operands& args, Results& results) {
  wrap_axis(args.flag(1), args.tensor(0).rank());
  results.add(results.add(dense(args.tensor(0).dtype, args.tensor(0).sizes))).dtype = Dtype::I64;
}

void logcumsumexp_shape(const Operands& args, Results& results) {
  wrap_axis(args.flag(1), args.tensor(0).rank());
  require(is_float(args.tensor(0).dtype), "its dtype is not supported");
  results.add(dense(args.tensor(0).dtype, args.tensor(0).sizes));
}

}  // namespace

void add_scans(Table& table) {
  add_cumsum(table);
  table.add("cumprod", cumprod_shape, std::bind_front(lower_scan, Scan::Product));
  table.add("logcumsumexp", logcumsumexp_shape, std::bind_front(lower_scan, Scan::LogSumExp));
  table.add("cummax", running_extreme_shape, std::bind_front(lower_scan, Scan::Greatest));
  table.add("cummin", running_extreme_shape, std::bind_front(lower_scan, Scan::Least));
}

}  // namespace wick::ops
