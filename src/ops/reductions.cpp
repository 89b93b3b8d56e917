#include <cmath>

#include "ir/math.h"
#include "ops/moments.h"
#include "ops/promotion.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

using ir::Op;

constexpr int kAbsent = -1;

/// Where a reduction's overload has its usual arguments.
struct Signature {
  const char* name;
  int axes = kAbsent;
  int keeps = kAbsent;
  int dtype = kAbsent;

  /// No axis, or an empty list of them, means all.
  [[nodiscard]] Reducer reducer(const Operands& args) const {
    const Tensor& self = args.tensor(0);
    if (axes != kAbsent && args[axes].kind == Argument::Kind::Flag)
      return {self, AxisSet().set(args.axis(axes, self.rank()))};
    const bool is_all = axes == kAbsent || args.list(axes).empty();
    return {self, is_all ? AxisSet().set() : axis_set(args.list(axes), self.rank())};
  }
  [[nodiscard]] Layout result(const Operands& args, Dtype type) const {
    return dense(type, reducer(args).result_sizes(keeps != kAbsent && args.is_set(keeps)));
  }
  [[nodiscard]] std::optional<Dtype> requested(const Operands& args) const {
    return dtype == kAbsent ? std::nullopt : args.dtype(dtype);
  }
  void require_elements(const Operands& args) const { require(reducer(args).count() != 0, "it reduces nothing"); }
};

using DtypeRule = std::function<Dtype(const Signature&, const Operands&)>;
using ReductionRule = std::function<void(const Reducer&, const Operands&, Lowering&)>;

void add_reduction(Table& table, std::initializer_list<Signature> overloads, const DtypeRule& dtype,
                   const ReductionRule& lower) {
  for (const Signature& signature : overloads) {
    table.add(
        signature.name,
        [=](const Operands& args, Results& results) { results.add(signature.result(args, dtype(signature, args))); },
        [=](const Operands& args, Lowering& l) { lower(signature.reducer(args), args, l); });
  }
}

/// The operand, converted to the result's dtype as eager does before it reduces.
auto converted(Lowering& l) {
  return [&l](const Index& index) { return widen(cast(l.element(0, index), l.result().dtype)); };
}

auto widened(Lowering& l) {
  return [&l](const Index& index) { return widen(l.element(0, index)); };
}

Dtype sum_dtype(const Signature& signature, const Operands& args) {
  const Dtype self = args.tensor(0).dtype;
  return signature.requested(args).value_or(is_float(self) ? self : Dtype::I64);
}

Dtype float_dtype(const Signature& signature, const Operands& args) {
  const Dtype dtype = signature.requested(args).value_or(args.tensor(0).dtype);
  require(is_float(dtype), "its dtype is not supported");
  return dtype;
}

Dtype own_dtype(const Signature& signature, const Operands& args) {
  signature.require_elements(args);
  return args.tensor(0).dtype;
}

/// The position of the first element that is the extreme, or of the first NaN.
Element first_position(const Reducer& reducer, Lowering& l, const View& extreme) {
  const Dtype dtype = reducer.count() <= INT32_MAX ? Dtype::I32 : Dtype::I64;
  return reducer.reduce(l, Op::Least, [=, &l](const Index& index) {
    const Value x = widen(l.element(0, index));
    const Value matches = equal(x, l.load(extreme, index));
    return select(is_float(x.dtype()) ? matches | is_nan(x) : matches,
                  cast(l.position(reducer.flat_position(index)), dtype), cast(l.position(reducer.count() - 1), dtype));
  });
}

View find_extreme(const Reducer& reducer, Lowering& l, Op extreme) {
  return reducer.partial(l, reducer.reduce(l, extreme, widened(l)));
}

void add_extremes(Table& table, Op extreme, Signature values, Signature all, Signature both, Signature positions) {
  add_reduction(table, {values, all}, own_dtype, [=](const Reducer& reducer, const Operands&, Lowering& l) {
    l.define(reducer.reduce(l, extreme, widened(l)));
  });
  const auto position_dtype = [](const Signature& signature, const Operands& args) {
    require(own_dtype(signature, args) != Dtype::Bool, "its dtype is not supported");
    return Dtype::I64;
  };
  add_reduction(table, {positions}, position_dtype, [=](const Reducer& reducer, const Operands&, Lowering& l) {
    const View best = find_extreme(reducer, l, extreme);
    l.define(first_position(reducer, l, best));
  });
  const auto shape = [=](const Operands& args, Results& results) {
    results.add(both.result(args, own_dtype(both, args)));
    results.add(both.result(args, Dtype::I64));
  };
  table.add(both.name, shape, [=](const Operands& args, Lowering& l) {
    const Reducer reducer = both.reducer(args);
    const View best = find_extreme(reducer, l, extreme);
    l.define(0, [&](const Index& index) { return l.load(best, reducer.full_index(index)); });
    l.define(1, first_position(reducer, l, best));
  });
}

void add_quantifier(Table& table, std::initializer_list<Signature> overloads, bool is_any) {
  const auto dtype = [](const Signature& signature, const Operands& args) {
    // Here an empty list means no axis.
    require(signature.axes == kAbsent || args[signature.axes].kind != Argument::Kind::Flags ||
            args[signature.axes].count > 0);
    return args.tensor(0).dtype == Dtype::U8 ? Dtype::U8 : Dtype::Bool;
  };
  add_reduction(table, overloads, dtype, [=](const Reducer& reducer, const Operands&, Lowering& l) {
    const Element found = reducer.reduce(l, Op::Greatest, [&](const Index& index) {
      const Value x = widen(l.element(0, index));
      return cast(is_any ? not_equal(x, 0) : equal(x, 0), Dtype::I32);
    });
    l.define([&](const Index& at) { return equal(found(at), is_any ? 1 : 0); });
  });
}

Scalar correction_of(const Operands& args) { return args.has(2) ? args.scalar(2) : Scalar{Dtype::I64, 1}; }

Dtype spread_dtype(const Signature& signature, const Operands& args) {
  const auto count = static_cast<double>(signature.reducer(args).count().hint());
  require(count > std::max(correction_of(args).hint(), 0.0), "it has too few elements, of which eager warns");
  return float_dtype(signature, args);
}

/// Defines the first result, and returns the mean. It works in f64 and in two passes, so that neither the range of the
/// squares nor a large mean costs accuracy.
View define_spread(const Reducer& reducer, const Operands& args, Lowering& l, bool takes_root) {
  const auto x = [&](const Index& index) { return cast(l.element(0, index), Dtype::F64); };
  // Equal elements of a narrower dtype add up exactly in f64.
  const View mean =
      args.tensor(0).dtype == Dtype::F64 ? centre_of(l, reducer, x) : reducer.partial(l, reducer.mean(l, x));
  const Element squares = reducer.reduce(l, Op::Sum, [&](const Index& index) {
    const Value deviation = x(index) - l.load(mean, index);
    return deviation * deviation;
  });
  l.define([&](const Index& at) {
    const Value correction = args.has(2) ? l.scalar(2, Dtype::F64) : l.constant(Dtype::F64, 1);
    const Value variance = squares(at) / (cast(l.position(reducer.count()), Dtype::F64) - correction);
    return takes_root ? sqrt(variance) : variance;
  });
  return mean;
}

void add_spread(Table& table, const char* alone, const char* with_mean, bool takes_root) {
  add_reduction(table, {{alone, 1, 3}}, spread_dtype, [=](const Reducer& reducer, const Operands& args, Lowering& l) {
    define_spread(reducer, args, l, takes_root);
  });
  const Signature both{with_mean, 1, 3};
  const auto shape = [=](const Operands& args, Results& results) {
    results.add(results.add(both.result(args, spread_dtype(both, args))));
  };
  table.add(with_mean, shape, [=](const Operands& args, Lowering& l) {
    const Reducer reducer = both.reducer(args);
    const View mean = define_spread(reducer, args, l, takes_root);
    l.define(1, [&](const Index& index) { return l.load(mean, reducer.full_index(index)); });
  });
}

Dtype norm_dtype(const Signature& signature, const Operands& args) {
  const Dtype dtype = float_dtype(signature, args);
  const Dtype self = own_dtype(signature, args);
  require(is_float(self) && promote(self, dtype) == dtype, "its dtype is not supported");
  require(!args.has(1) || (args.scalar(1).dtype != Dtype::Bool && !std::isnan(args.scalar(1).hint())));
  return dtype;
}

void lower_norm(const Reducer& reducer, const Operands& args, Lowering& l) {
  const double order = args.has(1) ? args.scalar(1).fixed() : 2;
  const auto size = [&](const Index& index) { return abs(converted(l)(index)); };
  if (order != 0 && reducer.count() == 1)
    return l.define([&](const Index& at) { return size(reducer.full_index(at)); });
  if (std::isinf(order)) return l.define(reducer.reduce(l, order > 0 ? Op::Greatest : Op::Least, size));
  const Element powers = reducer.reduce(l, Op::Sum, [&](const Index& index) {
    const Value x = size(index);
    if (order == 0) return cast(not_equal(x, 0), x.dtype());
    if (order == 1) return x;
    return order == 2 ? x * x : ir::pow(x, constant_like(x, order));
  });
  l.define([&](const Index& at) {
    const Value total = cast(powers(at), arithmetic_type(l.result().dtype));
    if (order == 0 || order == 1) return total;
    return order == 2 ? sqrt(total) : ir::pow(total, constant_like(total, 1 / order));
  });
}

void lower_logsumexp(const Reducer& reducer, const Operands& /*args*/, Lowering& l) {
  const Element greatest = reducer.reduce(l, Op::Greatest, converted(l));
  const View shift = reducer.partial(l, [&](const Index& index) {
    const Value x = greatest(index);
    return select(equal(abs(x), ir::kInfinity), 0, x);
  });
  const Element total = reducer.reduce(
      l, Op::Sum, [&](const Index& index) { return ir::exp(converted(l)(index) - l.load(shift, index)); });
  l.define([&](const Index& at) {
    const Value offset = l.load(shift, reducer.full_index(at));
    return ir::log(cast(total(at), offset.dtype())) + offset;
  });
}

void lower_product(const Reducer& reducer, const Operands& /*args*/, Lowering& l) {
  const Dtype dtype = is_float(l.result().dtype) ? Dtype::F64 : Dtype::I64;
  l.define(reducer.reduce(l, Op::Product, [&](const Index& index) { return cast(converted(l)(index), dtype); }));
}

Dtype product_dtype(const Signature& signature, const Operands& args) {
  const Dtype dtype = sum_dtype(signature, args);
  require(!is_half(dtype), "it accumulates in a narrow dtype");
  return dtype;
}

void lower_nansum(const Reducer& reducer, const Operands& /*args*/, Lowering& l) {
  l.define(reducer.reduce(l, Op::Sum, [&](const Index& index) {
    const Value x = converted(l)(index);
    return select(is_nan(x), 0, x);
  }));
}

Dtype nansum_dtype(const Signature& signature, const Operands& args) {
  const Dtype dtype = sum_dtype(signature, args);
  require(is_float(dtype) || !is_float(args.tensor(0).dtype), "its dtype is not supported");
  return dtype;
}

void add_both_extremes(Table& table) {
  constexpr Signature kBoth{"aminmax", 1, 2};
  const auto shape = [=](const Operands& args, Results& results) {
    results.add(results.add(kBoth.result(args, own_dtype(kBoth, args))));
  };
  table.add(kBoth.name, shape, [=](const Operands& args, Lowering& l) {
    l.define(0, kBoth.reducer(args).reduce(l, Op::Least, widened(l)));
    l.define(1, kBoth.reducer(args).reduce(l, Op::Greatest, widened(l)));
  });
}

void add_trace(Table& table) {
  const auto shape = [](const Operands& args, Results& results) {
    const Tensor& self = args.tensor(0);
    require(self.rank() == 2 && !self.is_empty() && self.dtype != Dtype::Bool);
    require(!is_half(self.dtype), "it accumulates in a narrow dtype");
    results.add(dense(is_float(self.dtype) ? self.dtype : Dtype::I64, {}));
  };
  table.add("trace", shape, [](const Operands& args, Lowering& l) {
    const Size length = min(args.tensor(0).sizes[0], args.tensor(0).sizes[1]);
    l.define([&](const Index&) {
      return l.reduce(Op::Sum, {length}, [&](const Index& at) { return converted(l)({at[0], at[0]}); });
    });
  });
}

}  // namespace

void add_reductions(Table& table) {
  add_reduction(
      table, {{"sum", kAbsent, kAbsent, 1}, {"sum.dim_IntList", 1, 2, 3}}, sum_dtype,
      [](const Reducer& reducer, const Operands&, Lowering& l) { l.define(reducer.reduce(l, Op::Sum, converted(l))); });
  add_reduction(table, {{"mean", kAbsent, kAbsent, 1}, {"mean.dim", 1, 2, 3}}, float_dtype,
                [](const Reducer& reducer, const Operands&, Lowering& l) {
                  const Dtype dtype = arithmetic_type(l.result().dtype);
                  const auto x = [&](const Index& index) { return cast(l.element(0, index), dtype); };
                  const Element sum = reducer.reduce(l, Op::Sum, x);
                  l.define([&](const Index& index) {
                    return cast(sum(index), dtype) / cast(l.position(reducer.count()), dtype);
                  });
                });
  add_extremes(table, Op::Greatest, {"amax", 1, 2}, {"max"}, {"max.dim", 1, 2}, {"argmax", 1, 2});
  add_extremes(table, Op::Least, {"amin", 1, 2}, {"min"}, {"min.dim", 1, 2}, {"argmin", 1, 2});
  add_quantifier(table, {{"any"}, {"any.dim", 1, 2}, {"any.dims", 1, 2}}, true);
  add_quantifier(table, {{"all"}, {"all.dim", 1, 2}, {"all.dims", 1, 2}}, false);
  add_spread(table, "var.correction", "var_mean.correction", false);
  add_spread(table, "std.correction", "std_mean.correction", true);
  add_reduction(table,
                {{"linalg_vector_norm", 2, 3, 4},
                 {"norm.Scalar"},
                 {"norm.ScalarOpt_dtype", kAbsent, kAbsent, 2},
                 {"norm.ScalarOpt_dim", 2, 3},
                 {"norm.ScalarOpt_dim_dtype", 2, 3, 4}},
                norm_dtype, lower_norm);
  const auto logsumexp_dtype = [](const Signature& signature, const Operands& args) {
    require(!args.list(1).empty() && !args.tensor(0).is_empty());
    return args.to_float(own_dtype(signature, args));
  };
  add_reduction(table, {{"logsumexp", 1, 2}}, logsumexp_dtype, lower_logsumexp);
  add_reduction(table, {{"prod", kAbsent, kAbsent, 1}, {"prod.dim_int", 1, 2, 3}}, product_dtype, lower_product);
  add_reduction(table, {{"nansum", 1, 2, 3}}, nansum_dtype, lower_nansum);
  add_reduction(
      table, {{"count_nonzero.dim_IntList", 1}}, [](const Signature&, const Operands&) { return Dtype::I64; },
      [](const Reducer& reducer, const Operands&, Lowering& l) {
        l.define(reducer.reduce(l, Op::Sum,
                                [&](const Index& index) { return cast(not_equal(widened(l)(index), 0), Dtype::I64); }));
      });
  add_both_extremes(table);
  add_trace(table);
  table.see_through({"count_nonzero", "dist"});
}

}  // namespace wick::ops
