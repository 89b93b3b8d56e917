#include "ir/value.h"

#include "ir/fold.h"

namespace wick::ir {
namespace {

Value unary(Op op, Dtype dtype, Value a, int64_t immediate = 0) {
  return {a.dag(), Node{.op = op, .dtype = dtype, .operands = {a.id(), kNoNode, kNoNode}, .immediate = immediate}};
}

Value typed(Operand a, Operand b) { return a.value() ? a.value() : b.value(); }

Value binary(Op op, Operand a, Operand b, int64_t immediate = 0) {
  const Value like = typed(a, b);
  const NodeId left = constant_like(like, a).id();
  const NodeId right = constant_like(like, b).id();
  const Dtype dtype = is_comparison(op) ? Dtype::Bool : like.dtype();
  return {like.dag(), Node{.op = op, .dtype = dtype, .operands = {left, right, kNoNode}, .immediate = immediate}};
}

Value from_bfloat16(Value value) { return bitcast(cast(bitcast(value, Dtype::I16), Dtype::I32) << 16, Dtype::F32); }

Value to_bfloat16(Value value) {
  const Value bits = bitcast(value, Dtype::I32);
  const Value nearest_even = (bits + ((bits >> 16) & 1) + 0x7fff) >> 16;
  return bitcast(cast(select(is_nan(value), 0x7fc0, nearest_even), Dtype::I16), Dtype::BF16);
}

/// The NaN has every bit set, so that choosing it is one Or.
Value spread_nan(Value a, Value result) {
  if (!is_float(a.dtype())) return result;
  return select(is_nan(a), Value(a.dag(), Node{.op = Op::Constant, .dtype = a.dtype(), .immediate = -1}), result);
}

}  // namespace

Value Operand::in(Dag& dag, Dtype dtype) const {
  if (value_) return value_;
  if (is_half(dtype)) return cast(in(dag, Dtype::F32), dtype);
  const int64_t bits = is_real_ ? constant_bits(dtype, real_) : constant_bits(dtype, integer_);
  return {dag, Node{.op = Op::Constant, .dtype = dtype, .immediate = bits}};
}

Value position(Dag& dag, Size size) { return {dag, Node{.op = Op::Index, .dtype = Dtype::I64, .index = size}}; }
Value is_nonnegative(Dag& dag, Size size) { return {dag, Node{.op = Op::Holds, .dtype = Dtype::Bool, .index = size}}; }

// The backend sees only casts between arithmetic types, between a narrow integer or a bool and i32, and between f16
// and f32.
Value cast(Value value, Dtype dtype) {
  const Dtype from = value.dtype();
  if (from == dtype) return value;
  if (from == Dtype::BF16) return cast(from_bfloat16(value), dtype);
  if (from != arithmetic_type(from)) return cast(unary(Op::Cast, arithmetic_type(from), value), dtype);
  if (dtype == Dtype::Bool) return not_equal(value, 0);
  if (dtype == Dtype::BF16) return to_bfloat16(cast(value, Dtype::F32));
  if (dtype == Dtype::U8 && from == Dtype::F64) return cast(cast(value, Dtype::I64), dtype);
  if (dtype != arithmetic_type(dtype)) value = cast(value, arithmetic_type(dtype));
  return unary(Op::Cast, dtype, value);
}

Value bitcast(Value value, Dtype dtype) {
  return bytes_of(dtype) == 1 ? cast(value, dtype) : unary(Op::Bitcast, dtype, value);
}

Value operator+(Operand a, Operand b) { return binary(Op::Add, a, b); }
Value operator-(Operand a, Operand b) { return binary(Op::Sub, a, b); }
Value operator*(Operand a, Operand b) { return binary(Op::Mul, a, b); }
Value operator/(Operand a, Operand b) { return binary(Op::Div, a, b); }
Value operator-(Value a) { return is_float(a.dtype()) ? a ^ -0.0 : 0 - a; }

Value fma(Operand a, Operand b, Operand c) {
  const Value like = typed(a, b.value() ? b : c);
  if (!is_float(like.dtype())) return constant_like(like, a) * b + c;
  return {like.dag(),
          Node{.op = Op::Fma,
               .dtype = like.dtype(),
               .operands = {constant_like(like, a).id(), constant_like(like, b).id(), constant_like(like, c).id()}}};
}

Value sqrt(Value a) { return unary(Op::Sqrt, a.dtype(), a); }

Value abs(Value a) {
  if (!is_float(a.dtype())) return greater(-a, a);
  const bool is_wide = a.dtype() == Dtype::F64;
  return a & bitcast(constant(a.dag(), is_wide ? Dtype::I64 : Dtype::I32, is_wide ? INT64_MAX : INT32_MAX), a.dtype());
}

Value round(Value a, Rounding rounding) {
  return is_float(a.dtype()) ? unary(Op::Round, a.dtype(), a, static_cast<int64_t>(rounding)) : a;
}

Value lesser(Operand a, Operand b) { return binary(Op::Min, a, b); }
Value greater(Operand a, Operand b) { return binary(Op::Max, a, b); }
Value minimum(Value a, Value b) { return spread_nan(a, lesser(a, b)); }
Value maximum(Value a, Value b) { return spread_nan(a, greater(a, b)); }

Value operator&(Operand a, Operand b) { return binary(Op::And, a, b); }
Value operator|(Operand a, Operand b) { return binary(Op::Or, a, b); }
Value operator^(Operand a, Operand b) { return binary(Op::Xor, a, b); }
Value operator!(Value condition) { return condition ^ 1; }
Value operator<<(Value a, int bits) { return unary(Op::ShiftLeft, a.dtype(), a, bits); }
Value operator>>(Value a, int bits) { return unary(Op::ShiftRight, a.dtype(), a, bits); }
Value sign_bit(Value a) { return a & -0.0; }

Value equal(Operand a, Operand b) { return binary(Op::Equal, a, b); }
Value not_equal(Operand a, Operand b) { return binary(Op::NotEqual, a, b); }
Value operator<(Operand a, Operand b) { return binary(Op::Less, a, b); }
Value operator<=(Operand a, Operand b) { return binary(Op::LessEqual, a, b); }
Value has_sign_bit(Value a) { return (sign_bit(a) | 1.0) < 0; }

Value operator>(Operand a, Operand b) { return b < a; }
Value operator>=(Operand a, Operand b) { return b <= a; }

Value select(Value condition, Operand if_true, Operand if_false) {
  const Value like = typed(if_true, if_false);
  return {like.dag(),
          Node{.op = Op::Select,
               .dtype = like.dtype(),
               .operands = {condition.id(), constant_like(like, if_true).id(), constant_like(like, if_false).id()}}};
}

Value call_if(Value is_needed, ScalarFunction function, Value a, Value b) {
  return {a.dag(), Node{.op = Op::Call,
                        .dtype = a.dtype(),
                        .operands = {a.id(), b ? b.id() : a.id(), is_needed.id()},
                        .immediate = reinterpret_cast<intptr_t>(lane_function(function, a.dtype()))}};
}

Value call(ScalarFunction function, Value a, Value b) { return call(lane_function(function, a.dtype()), a, b); }
Value call(LaneFunction function, Value a, Value b) {
  return binary(Op::Call, a, b, reinterpret_cast<intptr_t>(function));
}

Value running_sum(Value value, Size variable) {
  return {
      value.dag(),
      Node{
          .op = Op::RunningSum, .dtype = value.dtype(), .operands = {value.id(), kNoNode, kNoNode}, .index = variable}};
}

Value reduce(Op reduction, Value value, Size domain) {
  const Dtype dtype = reduction == Op::Sum && value.dtype() == Dtype::F32 ? Dtype::F64 : value.dtype();
  return {value.dag(),
          Node{.op = reduction, .dtype = dtype, .operands = {value.id(), kNoNode, kNoNode}, .domain = domain}};
}

}  // namespace wick::ir
