// What all pointwise operators share: broadcasting, promotion, the strides of the result, and rounding to it.
#pragma once

#include <initializer_list>

#include "ops/lowering.h"

namespace wick::ops {

/// The common dtypes for which eager has a kernel.
enum class Accepts : uint8_t { All, Numbers, Floats, Integers, Bits };

enum class Yields : uint8_t {
  Common,
  Float,  // Integers and booleans become f32 first.
  Bool,
  Quotient,  // Float, unless the third argument gives a rounding mode.
};

/// What decides the strides of the result.
enum class Follows : uint8_t {
  Operands,  // Numbers among them, which eager wraps as tensors.
  Tensors,
  Self,  // As in empty_like.
  Nothing,
};

struct Pointwise {
  /// The leading arguments, tensors or numbers, that broadcast and promote together. The rest are parameters.
  int operands = 1;
  Accepts accepts = Accepts::All;
  Yields yields = Yields::Common;
  /// Whether the in-place and out= forms may write to another dtype.
  bool casts_to_target = true;
  /// With a half dtype, a second operand of one element is not rounded to that dtype first.
  bool keeps_scalar_precision = false;
  Follows follows = Follows::Operands;
  /// Declines, or adds data checks.
  void (*check)(const Operands&, Dtype common, Results&) = nullptr;
};

/// The arguments of a pointwise operator at one position.
class Elements {
 public:
  Elements(const Pointwise& rule, const Operands& args, Lowering& lowering, const Index& index);

  /// In the arithmetic type. An operand has been rounded to the common dtype, and a parameter has not.
  Value operator[](int i) const;
  /// Rounds to the common dtype, as eager does where it keeps an intermediate in that dtype.
  [[nodiscard]] Value rounded(Value value) const { return widen(cast(value, common_)); }
  [[nodiscard]] const Operands& args() const { return args_; }
  [[nodiscard]] Dtype common() const { return common_; }

 private:
  const Pointwise& rule_;
  const Operands& args_;
  Lowering& lowering_;
  const Index& index_;
  Dtype common_;
};

using Formula = std::function<Value(const Elements&)>;
using Names = std::initializer_list<const char*>;

void add_pointwise(Table& table, Names names, const Pointwise& rule, const Formula& formula);

/// For an in-place form that is not named as its functional form is, or does not compute the same.
void add_in_place(Table& table, Names names, const Pointwise& rule, const Formula& formula);

/// For a formula that takes the leading arguments as values.
template <class F>
  requires(!std::is_invocable_v<F, const Elements&>)
void add_pointwise(Table& table, Names names, const Pointwise& rule, F formula) {
  add_pointwise(table, names, rule, Formula([=](const Elements& x) {
                  if constexpr (std::is_invocable_v<F, Value>) {
                    return formula(x[0]);
                  } else if constexpr (std::is_invocable_v<F, Value, Value>) {
                    return formula(x[0], x[1]);
                  } else if constexpr (std::is_invocable_v<F, Value, Value, Value>) {
                    return formula(x[0], x[1], x[2]);
                  } else {
                    return formula(x[0], x[1], x[2], x[3]);
                  }
                }));
}

/// The layout of a result whose operands, in this order, are first converted to the dtypes beside them.
Layout pointwise_layout(const Operands& args, Dtype dtype, std::span<const std::pair<int, Dtype>> operands);

/// Declines unless each number from argument `first` up to `end` fits the dtype.
void require_numbers_fit(const Operands& args, int first, int end, Dtype dtype);

}  // namespace wick::ops
