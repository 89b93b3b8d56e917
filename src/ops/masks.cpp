// Comparisons, logic, and operators that choose between values.
#include "ops/pointwise.h"
#include "ops/promotion.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

void check_comparable(const Operands& args, Dtype common, Results& /*results*/) {
  if (!is_float(common)) require_numbers_fit(args, 1, 2, common);
}

Value truth(Value x) { return not_equal(x, 0); }
Value to_real(Value x) { return is_float(x.dtype()) ? x : cast(x, Dtype::F32); }

/// An amount that is negative, or not less than the width, shifts every bit out.
Value shift(const Elements& x, ir::ScalarFunction function) {
  const int last_bit = bytes_of(x.common()) * 8 - 1;
  const Value is_in_range = (x[1] >= 0) & (x[1] <= last_bit);
  const Value if_out =
      function == ir::ScalarFunction::ShiftLeft ? constant_like(x[0], 0) : -cast(x[0] < 0, x[0].dtype());
  const ir::Node amount = x[1].dag()[x[1].id()];
  if (amount.op != ir::Op::Constant) return select(is_in_range, call(function, x[0], x[1]), if_out);
  if (amount.immediate < 0 || amount.immediate > last_bit) return if_out;
  const auto bits = static_cast<int>(amount.immediate);
  // Flipping the bits of a negative number before and after fills with ones.
  return function == ir::ScalarFunction::ShiftLeft ? x[0] << bits : ((x[0] ^ if_out) >> bits) ^ if_out;
}

void add_shifts(Table& table) {
  const Pointwise rule{.operands = 2, .accepts = Accepts::Integers};
  const auto left = [](const Elements& x) { return shift(x, ir::ScalarFunction::ShiftLeft); };
  const auto right = [](const Elements& x) { return shift(x, ir::ScalarFunction::ShiftRight); };
  add_pointwise(table,
                {"bitwise_left_shift.Tensor", "bitwise_left_shift.Tensor_Scalar", "bitwise_left_shift.Scalar_Tensor",
                 "__lshift__.Tensor", "__lshift__.Scalar"},
                rule, left);
  add_pointwise(table,
                {"bitwise_right_shift.Tensor", "bitwise_right_shift.Tensor_Scalar", "bitwise_right_shift.Scalar_Tensor",
                 "__rshift__.Tensor", "__rshift__.Scalar"},
                rule, right);
  add_in_place(table, {"__ilshift__.Tensor", "__ilshift__.Scalar"}, rule, left);
  add_in_place(table, {"__irshift__.Tensor", "__irshift__.Scalar"}, rule, right);
}

Dtype where_dtype(const Operands& args) {
  Promotion promotion;
  promotion.add(args, 1);
  promotion.add(args, 2);
  return promotion.result(args);
}

void where_shape(const Operands& args, Results& results) {
  require(args.tensor(0).dtype == Dtype::Bool, "the condition is not boolean");
  const Dtype dtype = where_dtype(args);
  results.add(
      pointwise_layout(args, dtype, std::array{std::pair{0, Dtype::Bool}, std::pair{1, dtype}, std::pair{2, dtype}}));
}

void lower_where(const Operands& args, Lowering& l) {
  l.define([&](const Index& index) {
    const auto branch = [&](int i) { return cast(l.element(i, index), where_dtype(args)); };
    return select(l.element(0, index), branch(1), branch(2));
  });
}

void masked_fill_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  require(args.tensor(1).dtype == Dtype::Bool, "the mask is not boolean");
  // Eager checks that the value fits, which for a tensor of another dtype would take its data.
  if (args.is_tensor(2)) {
    const Tensor& value = args.tensor(2);
    const bool always_fits =
        is_half(self.dtype) ? value.dtype == self.dtype : promote(value.dtype, self.dtype) == self.dtype;
    require(value.rank() == 0 && always_fits, "the value may not fit the dtype");
  }
  require_numbers_fit(args, 2, 3, self.dtype);
  Sizes sizes = self.sizes;
  broadcast(sizes, args.tensor(1).sizes);
  results.add(dense(self.dtype, sizes));
}

void lower_masked_fill(const Operands& args, Lowering& l) {
  l.define([&](const Index& index) {
    return select(l.element(1, index), l.scalar(2, args.tensor(0).dtype), l.element(0, index));
  });
}

void add_triangle(Table& table, const char* name, int side) {
  const auto shape = [](const Operands& args, Results& results) {
    require(args.tensor(0).rank() >= 2 && std::abs(static_cast<double>(args.size(1).hint())) < 0x1p40);
    results.add(dense(args.tensor(0).dtype, args.tensor(0).sizes));
  };
  table
      .add(name, shape,
           [side](const Operands& args, Lowering& l) {
             l.define([&](const Index& index) {
               const Size above = index.back() - index[index.size() - 2] - args.size(1);
               return select(l.holds(above * side), l.element(0, index), 0);
             });
           })
      .is_pointwise = true;
}

}  // namespace

void add_masks(Table& table) {
  const Pointwise comparison{.operands = 2, .yields = Yields::Bool, .check = check_comparable};
  add_pointwise(table, {"eq.Tensor", "eq.Scalar"}, comparison, [](Value a, Value b) { return equal(a, b); });
  add_pointwise(table, {"ne.Tensor", "ne.Scalar"}, comparison, [](Value a, Value b) { return not_equal(a, b); });
  add_pointwise(table, {"lt.Tensor", "lt.Scalar"}, comparison, [](Value a, Value b) { return a < b; });
  add_pointwise(table, {"le.Tensor", "le.Scalar"}, comparison, [](Value a, Value b) { return a <= b; });
  add_pointwise(table, {"gt.Tensor", "gt.Scalar"}, comparison, [](Value a, Value b) { return a > b; });
  add_pointwise(table, {"ge.Tensor", "ge.Scalar"}, comparison, [](Value a, Value b) { return a >= b; });
  add_pointwise(table, {"isnan"}, {.yields = Yields::Bool}, ir::is_nan);
  const Pointwise classification{.yields = Yields::Bool, .casts_to_target = false};
  add_pointwise(table, {"isposinf"}, classification, [](Value x) { return equal(to_real(x), ir::kInfinity); });
  add_pointwise(table, {"isneginf"}, classification, [](Value x) { return equal(to_real(x), -ir::kInfinity); });

  const Pointwise logic{.operands = 2, .yields = Yields::Bool};
  add_pointwise(table, {"logical_and"}, logic, [](Value a, Value b) { return truth(a) & truth(b); });
  add_pointwise(table, {"logical_or"}, logic, [](Value a, Value b) { return truth(a) | truth(b); });
  add_pointwise(table, {"logical_xor"}, logic, [](Value a, Value b) { return truth(a) ^ truth(b); });
  add_pointwise(table, {"logical_not"}, {.yields = Yields::Bool}, [](Value x) { return equal(x, 0); });

  const Pointwise bits{.operands = 2, .accepts = Accepts::Bits};
  add_pointwise(table, {"bitwise_and.Tensor", "bitwise_and.Scalar", "bitwise_and.Scalar_Tensor"}, bits,
                [](Value a, Value b) { return a & b; });
  add_pointwise(table, {"bitwise_or.Tensor", "bitwise_or.Scalar", "bitwise_or.Scalar_Tensor"}, bits,
                [](Value a, Value b) { return a | b; });
  add_pointwise(table, {"bitwise_xor.Tensor", "bitwise_xor.Scalar", "bitwise_xor.Scalar_Tensor"}, bits,
                [](Value a, Value b) { return a ^ b; });
  add_pointwise(table, {"bitwise_not"}, {.accepts = Accepts::Bits},
                [](const Elements& x) { return x[0] ^ (x.common() == Dtype::Bool ? 1 : -1); });

  add_shifts(table);

  table.add("where.self", where_shape, lower_where).is_pointwise = true;
  for (const char* name : {"masked_fill.Scalar", "masked_fill.Tensor"})
    table.add(name, masked_fill_shape, lower_masked_fill).is_pointwise = true;
  add_triangle(table, "tril", -1);
  add_triangle(table, "triu", 1);
  table.see_through({"isinf"});
}

}  // namespace wick::ops
