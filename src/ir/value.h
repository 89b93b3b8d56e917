// Builds IR with ordinary operators, so that a lowering reads as its formula. Each operator is one IEEE operation
// in the operands' own type: nothing is promoted or contracted.
#pragma once

#include <concepts>
#include <limits>

#include "ir/dag.h"
#include "ir/scalar_functions.h"

namespace wick::ir {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Value {
 public:
  Value() = default;
  Value(Dag& dag, NodeId id) : dag_(&dag), id_(id) {}
  Value(Dag& dag, const Node& node) : dag_(&dag), id_(dag.add(node)) {}

  [[nodiscard]] Dag& dag() const { return *dag_; }
  [[nodiscard]] NodeId id() const { return id_; }
  [[nodiscard]] Dtype dtype() const { return (*dag_)[id_].dtype; }
  explicit operator bool() const { return dag_ != nullptr; }

 private:
  Dag* dag_ = nullptr;
  NodeId id_ = kNoNode;
};

/// A Value, or a literal that takes the type of the Value beside it.
class Operand {
 public:
  Operand(Value value) : value_(value) {}
  Operand(std::integral auto integer) : integer_(static_cast<int64_t>(integer)) {}
  Operand(std::floating_point auto real) : real_(real), is_real_(true) {}

  [[nodiscard]] Value value() const { return value_; }
  [[nodiscard]] Value in(Dag& dag, Dtype dtype) const;

 private:
  Value value_;
  int64_t integer_ = 0;
  double real_ = 0;
  bool is_real_ = false;
};

inline Value constant(Dag& dag, Dtype dtype, Operand literal) { return literal.in(dag, dtype); }
inline Value constant_like(Value value, Operand literal) { return literal.in(value.dag(), value.dtype()); }
Value position(Dag& dag, Size size);
Value is_nonnegative(Dag& dag, Size size);

/// Converts as LibTorch does: integers wrap, reals round to nearest, and a real becomes an integer by truncation.
Value cast(Value value, Dtype dtype);
/// The same bits as another type of the same size.
Value bitcast(Value value, Dtype dtype);
/// Casts a narrow type to its arithmetic type.
inline Value widen(Value value) { return cast(value, arithmetic_type(value.dtype())); }

Value operator+(Operand a, Operand b);
Value operator-(Operand a, Operand b);
Value operator*(Operand a, Operand b);
Value operator/(Operand a, Operand b);
Value operator-(Value a);
/// a * b + c, rounded once.
Value fma(Operand a, Operand b, Operand c);
Value sqrt(Value a);
Value abs(Value a);
Value round(Value a, Rounding rounding);
/// a < b ? a : b and a > b ? a : b. Put last the operand whose NaN must survive.
Value lesser(Operand a, Operand b);
Value greater(Operand a, Operand b);
/// NaN if either is.
Value minimum(Value a, Value b);
Value maximum(Value a, Value b);

// On integers, booleans, or the bits of reals.
Value operator&(Operand a, Operand b);
Value operator|(Operand a, Operand b);
Value operator^(Operand a, Operand b);
Value operator!(Value condition);
Value operator<<(Value a, int bits);
/// Fills with zeros.
Value operator>>(Value a, int bits);
/// The sign bit of a real, and no other.
Value sign_bit(Value a);

/// Whether that bit is set, as it is in -0.
Value has_sign_bit(Value a);

Value equal(Operand a, Operand b);
Value not_equal(Operand a, Operand b);
Value operator<(Operand a, Operand b);
Value operator<=(Operand a, Operand b);
Value operator>(Operand a, Operand b);
Value operator>=(Operand a, Operand b);
inline Value is_nan(Value a) { return not_equal(a, a); }
Value select(Value condition, Operand if_true, Operand if_false);

/// Skips the call unless some lane needs it, so the result means nothing where `is_needed` is false.
Value call_if(Value is_needed, ScalarFunction function, Value a, Value b = {});
Value call(ScalarFunction function, Value a, Value b);
Value call(LaneFunction function, Value a, Value b);

/// Reduces over the variables of `domain`, none of whose extents may be zero.
Value reduce(Op reduction, Value value, Size domain);
/// The inclusive prefix sum of f64 or i64 values, along one of the variables of the stage that it is in.
Value running_sum(Value value, Size variable);

}  // namespace wick::ir
