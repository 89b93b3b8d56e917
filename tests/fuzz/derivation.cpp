#include "derivation.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace wick::fuzz {
namespace {

using at::Tensor;

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
constexpr double kEitherZero = std::numeric_limits<double>::min();
constexpr double kUlps = 8;            // Four of wick's, and as many of eager's.
constexpr double kLongestChain = 384;  // Of additions in a product, before their sum joins the total.

struct Precision {
  double epsilon;
  double least;  // Normal number.
  double most;
};

Precision precision_of(at::ScalarType type) {
  switch (type) {
    case at::kHalf: return {0x1p-10, 0x1p-14, 65504};
    case at::kBFloat16: return {0x1p-7, 0x1p-126, 3.38e38};
    case at::kDouble: return {0x1p-52, 0x1p-1022, 1.79e308};
    default: return {0x1p-23, 0x1p-126, 3.4e38};
  }
}

bool is_finite(const Tensor& tensor) { return tensor.isfinite().all().item<bool>(); }

Arguments with_numbers(Arguments arguments, double (*change)(double)) {
  for (Argument& argument : arguments) {
    if (auto* number = std::get_if<Number>(&argument)) number->value = change(std::get<double>(number->value));
  }
  return arguments;
}

class Derivation {
 public:
  Derivation(const Statement& statement, std::vector<Operand> operands, const Tensor& result)
      : statement_(statement),
        arguments_(widened_arguments(statement)),
        operands_(std::move(operands)),
        result_(wide(result)),
        magnitude_(finite_magnitude(result_)),
        stored_(precision_of(result.scalar_type())),
        computed_(precision_of(result.scalar_type() == at::kDouble ? at::kDouble : at::kFloat)) {}

  [[nodiscard]] Tensor bound() const {
    const Tensor bound = by_accuracy();
    // One side may overflow and the other not. And what is infinite or NaN is certain only if the operands are.
    const Tensor finite = bound.where((magnitude_ + bound).lt(stored_.most).logical_or(bound.eq(0)), kUnknown);
    const bool is_certain = std::ranges::all_of(operands_, &Operand::is_exact);
    return finite.where(result_.isfinite(), is_certain ? bound * 0 : bound + kUnknown);
  }

 private:
  using Choice = std::function<Tensor(const Operand&, int position)>;

  [[nodiscard]] Tensor by_accuracy() const {
    switch (statement_.accuracy) {
      case Accuracy::Rounded: return inherited();
      case Accuracy::Quotient: return inherited() + unknown_near_zero();
      case Accuracy::Extremum: return inherited() + result_.eq(0).to(at::kDouble) * kEitherZero;
      case Accuracy::Function: return function();
      case Accuracy::Composed: return composed();
      case Accuracy::Sum: return sum();
      case Accuracy::Product: return product();
      case Accuracy::Attention: return attention();
      case Accuracy::Softmax: return softmax();
      case Accuracy::Interpolated:
        return rounding() + blur(std::max(operands_[0].value.size(-1), operands_[0].value.size(-2)));
      case Accuracy::LogSum: return rounding() + 2 * blur(1) + summation_error() + 2 * stored_.epsilon;
      case Accuracy::Deviation: return rounding() + 2 * blur(1) + unknown_if_squares_overflow();
      case Accuracy::Variance:
        return rounding() + 4 * blur(1) * (magnitude_.sqrt() + blur(1)) + unknown_if_squares_overflow();
      default: return normalized();
    }
  }

  [[nodiscard]] Tensor evaluate(const Choice& choose) const { return evaluate(arguments_, choose); }

  [[nodiscard]] Tensor evaluate(const Arguments& arguments, const Choice& choose) const {
    int position = 0;
    const std::string& op = statement_.is_write ? statement_.functional : statement_.op;
    return call_operator(op, arguments, [&](const Value& /*operand*/) {
      const int own = position++;
      return choose(operands_[own], own);
    })[0];
  }

  /// What the operands' errors do to the result: twice the change at the worst corner of their box, which leaves room
  /// for curvature.
  [[nodiscard]] Tensor inherited() const {
    int inexact = 0;
    for (size_t position = 0; position < operands_.size(); ++position) {
      inexact |= operands_[position].is_exact ? 0 : 1 << position;
    }
    Tensor change = at::zeros(result_.sizes(), at::kDouble);
    if (inexact == 0) return change;
    const Tensor centre = evaluate([](const Operand& x, int) { return x.value; });
    for (int signs = 0; signs <= inexact; ++signs) {
      if ((signs & ~inexact) != 0) continue;
      const Tensor corner = evaluate([&](const Operand& x, int position) {
        return x.is_exact ? x.value : x.value.add(x.bound, (signs >> position & 1) != 0 ? 1 : -1);
      });
      change = change.maximum((corner - centre).abs());
    }
    return 2 * change + rounding();
  }

  [[nodiscard]] Tensor rounding(double ulps = 2) const {
    return (magnitude_ + stored_.least) * (ulps * stored_.epsilon);
  }

  /// NaN where a pointwise operand is in doubt, and otherwise 0.
  [[nodiscard]] Tensor unknown_where(const std::function<Tensor(const Operand&)>& is_in_doubt) const {
    Tensor marks = at::zeros(result_.sizes(), at::kDouble);
    for (const Operand& x : operands_) marks = marks.masked_fill(is_in_doubt(x), kUnknown);
    return marks;
  }

  [[nodiscard]] Tensor unknown_near_zero() const {
    return unknown_where([](const Operand& x) { return (4 * x.bound).gt(x.value.abs()); });
  }

  [[nodiscard]] Tensor function() const {
    // Eager flushes some results below the least normal number.
    Tensor own = rounding() + kUlps * computed_.epsilon * magnitude_ + computed_.least;
    // For the half dtypes its erf is a formula with an absolute error, so erf(1e-30) is 0 there. wick's is accurate.
    if (statement_.op.starts_with("erf") && is_half()) own += kUlps * computed_.epsilon;
    if (has_any(result_.isinf())) {  // Its vector cosh overflows a little early.
      const Tensor exact = evaluate([](const Operand& x, int) { return x.value; });
      own.masked_fill_(result_.isinf().logical_and((exact.abs() / 2).lt(stored_.most)), kUnknown);
    }
    return inherited() + own + unknown_near_zero() + unknown_where([](const Operand& x) { return x.bound.gt(0.25); });
  }

  [[nodiscard]] Tensor composed() const {
    double scale = 1;
    for (const Operand& x : operands_) scale = std::max(scale, greatest(x.value.abs().nan_to_num(0, HUGE_VAL)));
    // Whether an intermediate value overflows differs even between eager's vector loop and its tail.
    if (scale > std::sqrt(stored_.most) / 4 || worst_inherited() > 0.25) return magnitude_ + kUnknown;
    const double epsilon = operands_.size() > 1 ? stored_.epsilon : 0;
    return inherited() + rounding() + (magnitude_ + scale) * (kUlps * computed_.epsilon + 2 * epsilon);
  }

  /// Relative to the sum of the terms' magnitudes. Eager adds some rows one term at a time.
  [[nodiscard]] double summation_error() const {
    return computed_.epsilon * (kUlps + 2 * std::sqrt(static_cast<double>(operands_[0].value.numel())));
  }

  [[nodiscard]] Tensor sum() const {
    const Tensor terms = evaluate([](const Operand& x, int) { return finite_magnitude(x.value); });
    Tensor bound = terms * (summation_error() + stored_.epsilon) + rounding();
    if (statement_.op == "linalg_vector_norm") {  // Eager uses one accumulator, so equal terms all round the same way.
      bound += terms * (computed_.epsilon * operands_[0].value.numel() / std::max<int64_t>(result_.numel(), 1) / 4);
    }
    if (worst_inherited() != 0) {
      bound += evaluate([](const Operand& x, int) { return finite_magnitude(x.value) + x.bound; }) - terms;
    }
    // Squares and partial sums may overflow or vanish.
    return (bound + std::sqrt(computed_.least) * 16)
        .where((terms + bound).lt(std::min(std::sqrt(computed_.most) / 4, stored_.most / 2)), kUnknown);
  }

  /// Eager's own error in each element, and what wick promises for that element's terms.
  [[nodiscard]] Tensor product() const {
    // An infinite weight gives NaN over the padding in some of eager's kernels, and not in others.
    if (statement_.op.starts_with("conv") && !is_finite(operands_[1].value)) return magnitude_ + kUnknown;
    const Arguments positive = with_numbers(arguments_, [](double number) { return std::abs(number); });
    // Some multiply a factor by alpha first, which may overflow even where the other factor is zero.
    const auto* alpha = std::get_if<Number>(&positive.back());
    if (alpha != nullptr) {
      const auto overflows = [&](const Operand& x) {
        return greatest(finite_magnitude(x.value)) * std::get<double>(alpha->value) > computed_.most;
      };
      if (std::ranges::any_of(operands_, overflows)) return magnitude_ + kUnknown;
    }
    const Tensor terms =
        evaluate(positive, [](const Operand& x, int) { return finite_magnitude(x.value); }) + computed_.least;
    const Tensor exact = evaluate([](const Operand& x, int) { return x.value; });
    const Tensor is_in_range = terms.lt(std::min(std::sqrt(computed_.most), stored_.most / 2));
    const Tensor eager_error = finite_magnitude(result_ - exact).where(is_in_range, 0);
    const Tensor counts = evaluate(with_numbers(arguments_, [](double) { return 1.0; }),
                                   [](const Operand& x, int) { return at::ones_like(x.value); });
    // Alpha and beta are rounded, and so are the products with them.
    const Tensor roundings = counts.minimum(counts / 8 + kLongestChain) + (alpha != nullptr ? 2 : 0);
    Tensor bound = eager_error + terms * roundings * (computed_.epsilon / 2) + computed_.least;
    // A half is rounded, and perhaps again after its bias. The instruction for bf16 takes a denormal for zero.
    if (is_half()) bound += (terms + stored_.least) * stored_.epsilon + counts * largest_operand() * computed_.least;
    if (worst_inherited() != 0) {
      bound +=
          2 *
          (evaluate(positive, [](const Operand& x, int) { return finite_magnitude(x.value) + x.bound; }) - terms).abs();
    }
    return bound.where(is_in_range, kUnknown);
  }

  /// The operands are queries, keys, values and perhaps a mask. An error in the scores changes the weights by a factor.
  [[nodiscard]] Tensor attention() const {
    const auto reach = [&](int which) {
      return greatest(operands_[which].value.abs()) + greatest(operands_[which].bound);
    };
    const auto depth = static_cast<double>(operands_[0].value.size(-1));
    const auto* given = std::get_if<double>(&arguments_[6]);
    const double scale = depth * (given != nullptr ? *given : 1 / std::sqrt(depth));
    double drift = scale * (reach(0) * greatest(operands_[1].bound) + reach(1) * greatest(operands_[0].bound) +
                            reach(0) * reach(1) * 4 * computed_.epsilon);
    Tensor mask;
    if (const auto* argument = std::get_if<Value>(&statement_.arguments[3])) {
      mask = argument->dtype == Dtype::Bool ? operands_[3].value.log() : operands_[3].value;
      drift +=
          greatest(mask.masked_fill(mask.isneginf(), 0).abs()) * 4 * computed_.epsilon + greatest(operands_[3].bound);
    }
    // Eager's kernels differ on whether a NaN or an infinity at a masked position reaches the result.
    if (!(drift < 0.1 && reach(2) < std::sqrt(computed_.most))) return magnitude_ + kUnknown;
    const Tensor terms = evaluate([&](const Operand& x, int position) {
      if (position == 3) return mask;
      return position == 2 ? x.value.abs() : x.value;
    });
    const double mixing = computed_.epsilon * std::min(static_cast<double>(operands_[2].value.size(-2)), kLongestChain);
    // Eager rounds the weights of halves, too.
    const double halves = is_half() ? 2 * stored_.epsilon : 0;
    const double underflow = halves * stored_.least * (1 + reach(2) * static_cast<double>(operands_[2].value.size(-2)));
    return terms * (std::expm1(4 * drift) + summation_error() + mixing + halves) + underflow +
           2 * greatest(operands_[2].bound) + (1 + reach(2)) * std::sqrt(computed_.least);
  }

  [[nodiscard]] Tensor softmax() const {
    const Tensor exponent = (magnitude_ + computed_.least).log().abs();
    const Tensor relative = exponent * (2 * computed_.epsilon) + summation_error() + std::expm1(4 * worst_inherited());
    return (magnitude_ + stored_.least) * relative + rounding() + computed_.least;
  }

  [[nodiscard]] Tensor normalized() const {
    double epsilon = 1;
    for (const Argument& argument : arguments_) {
      if (const auto* real = std::get_if<double>(&argument)) epsilon = *real;
    }
    double affine = 1;
    for (size_t position = 1; position < operands_.size(); ++position) {
      affine += greatest(finite_magnitude(operands_[position].value));
    }
    const bool has_infinity = std::ranges::any_of(operands_, [](const Operand& x) { return has_any(x.value.isinf()); });
    const double relative = 2 * blur(1) / std::sqrt(epsilon) + worst_inherited() / epsilon + summation_error();
    if (has_infinity || !(relative < 0.25)) return magnitude_ + kUnknown;
    return (magnitude_ + 2 * affine) * (relative + stored_.epsilon) + rounding() + unknown_if_squares_overflow();
  }

  [[nodiscard]] bool is_half() const { return stored_.epsilon > computed_.epsilon; }

  [[nodiscard]] double worst_inherited() const {
    double sum = 0;
    for (const Operand& x : operands_) sum += x.is_exact ? 0 : greatest(x.bound);
    return sum;
  }

  [[nodiscard]] double largest_operand() const {
    double largest = 0;
    for (const Operand& x : operands_) largest = std::max(largest, greatest(finite_magnitude(x.value)));
    return largest;
  }

  /// A change to every operand that accounts for their errors and for `steps` roundings of the largest.
  [[nodiscard]] double blur(int64_t steps) const {
    return worst_inherited() +
           largest_operand() * (summation_error() + 4 * computed_.epsilon * static_cast<double>(steps)) +
           std::sqrt(computed_.least);
  }

  [[nodiscard]] double unknown_if_squares_overflow() const {
    return largest_operand() < std::sqrt(computed_.most) / 1024 ? 0 : kUnknown;
  }

  const Statement& statement_;
  Arguments arguments_;
  std::vector<Operand> operands_;
  Tensor result_;
  Tensor magnitude_;
  Precision stored_;
  Precision computed_;
};

}  // namespace

Tensor derive_bound(const Statement& statement, std::vector<Operand> operands, const Tensor& result) {
  return Derivation(statement, std::move(operands), result).bound();
}

Tensor after_rounding(const Tensor& bound, const Tensor& value, at::ScalarType type) {
  const Precision precision = precision_of(type);
  const Tensor reach = value.abs() + bound;
  const Tensor widened = bound + (reach + precision.least) * precision.epsilon;
  return widened.where(reach.lt(precision.most), kUnknown).where(bound.ne(0), 0);
}

Arguments widened_arguments(const Statement& statement) {
  Arguments arguments = statement.arguments;
  for (Argument& argument : arguments) {
    if (std::holds_alternative<Dtype>(argument)) argument = Dtype::F64;
    if (std::holds_alternative<Number>(argument) && statement.accuracy == Accuracy::Moved) argument = Number{0.0};
  }
  return arguments;
}

}  // namespace wick::fuzz
