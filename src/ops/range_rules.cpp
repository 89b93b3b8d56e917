// Interval arithmetic for the operators that indices are usually made with. It is done in 128 bits, and a result that
// leaves its dtype may have wrapped to anything.
#include "ops/range_rules.h"

#include <absl/numeric/int128.h>

#include <algorithm>

#include "ops/table.h"

namespace wick::ops {
namespace {

using Wide = absl::int128;

class Bounds {
 public:
  explicit Bounds(const RangeQuestion& question) : q_(question) {}

  [[nodiscard]] const Operands& args() const { return q_.args; }
  [[nodiscard]] const RangeQuestion& question() const { return q_; }
  [[nodiscard]] Range any() const { return range_of(q_.result.dtype); }

  /// An argument's values, as they are once they have the result's dtype.
  Range operator[](int i) const {
    if (args().is_tensor(i)) return of_tensor(args().id(i));
    const Scalar number = args().scalar(i);
    return number.dtype == Dtype::F64 ? any() : between({number.bits.hint()});
  }
  [[nodiscard]] Range of_tensor(TensorId id) const {
    const std::optional<Range> range = q_.of_operand(id);
    return range ? wrapped(*range, q_.result.dtype) : any();
  }

  [[nodiscard]] Range between(std::initializer_list<Wide> values) const {
    const auto [low, high] = std::minmax(values);
    const Range limits = any();
    return low < limits.low || high > limits.high ? limits
                                                  : Range{static_cast<int64_t>(low), static_cast<int64_t>(high)};
  }
  [[nodiscard]] Range times(Range a, Range b) const {
    return between({Wide(a.low) * b.low, Wide(a.low) * b.high, Wide(a.high) * b.low, Wide(a.high) * b.high});
  }
  [[nodiscard]] Range plus(Range a, Range b) const { return between({Wide(a.low) + b.low, Wide(a.high) + b.high}); }
  [[nodiscard]] Range minus(Range a, Range b) const { return between({Wide(a.low) - b.high, Wide(a.high) - b.low}); }

 private:
  const RangeQuestion& q_;
};

using RangeRule = Range (*)(const Bounds&);

constexpr Range kOnlyZero{0, 0};

Range at_least(Range a, Range b) { return {std::max(a.low, b.low), std::max(a.high, b.high)}; }
Range at_most(Range a, Range b) { return {std::min(a.low, b.low), std::min(a.high, b.high)}; }

template <int kArgument>
Range as_argument(const Bounds& x) {
  return x[kArgument];
}

template <int kFirst, int kSecond>
Range as_either(const Bounds& x) {
  return hull(x[kFirst], x[kSecond]);
}

Range clamp_range(const Bounds& x) {
  const Range raised = x.args().has(1) ? at_least(x[0], x[1]) : x[0];
  return x.args().has(2) ? at_most(raised, x[2]) : raised;
}

Range arange_range(const Bounds& x) {
  const std::string& name = x.question().op.name;
  const Range start = name == "arange" ? kOnlyZero : x[0];
  const Range step = name == "arange.start_step" ? x[2] : Range{1, 1};
  return x.plus(start, x.times(step, {0, x.question().result.sizes[0].hint() - 1}));
}

/// How many elements of the first operand make one of the result.
int64_t reduced_count(const Bounds& x) {
  return x.args().tensor(0).numel().hint() / x.question().result.numel().hint();
}
Range position_range(const Bounds& x) { return {0, reduced_count(x) - 1}; }
Range extreme_range(const Bounds& x) { return x.question().which == 0 ? x[0] : position_range(x); }

/// Of values along an axis, and of their positions.
Range order_range(const Bounds& x, int axis_argument) {
  const Tensor& self = x.args().tensor(0);
  if (x.question().which == 0) return x[0];
  return {0, self.rank() == 0 ? 0 : self.sizes[x.args().axis(axis_argument, self.rank())].hint() - 1};
}

Range pooled_range(const Bounds& x) {
  const Sizes& sizes = x.args().tensor(0).sizes;
  return x.question().which == 0 ? x[0] : Range{0, (sizes.back() * sizes[sizes.size() - 2]).hint() - 1};
}

Range cumsum_range(const Bounds& x) {
  const Tensor& self = x.args().tensor(0);
  return x.times(x[0], {1, self.rank() == 0 ? 1 : self.sizes[x.args().axis(1, self.rank())].hint()});
}

// A divisor of zero has already been ruled out.
Range remainder_range(const Bounds& x) {
  const Range a = x[0];
  const Range b = x[1];
  if (a.low >= 0 && b.low >= 0) return {0, std::min(a.high, b.high - 1)};
  return {b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};
}

Range fmod_range(const Bounds& x) {
  const Range a = x[0];
  const Range b = x[1];
  const Wide most = std::max(-Wide(b.low), Wide(b.high)) - 1;
  return x.between({std::clamp(Wide(a.low), -most, Wide(0)), std::clamp(Wide(a.high), Wide(0), most)});
}

/// Whichever way it rounds.
Range quotient_range(const Bounds& x) {
  const Range a = x[0];
  const Range b = x[1];
  if (b.low <= 0) return x.any();
  const auto below = [](int64_t n, int64_t d) { return Wide(n / d) - (n % d < 0 ? 1 : 0); };
  return x.between({below(a.low, b.low), below(a.low, b.high), a.high / b.low, a.high / b.high});
}

Range abs_range(const Bounds& x) {
  const Range a = x[0];
  return a.low >= 0 ? a : x.between({a.high < 0 ? -Wide(a.high) : 0, std::max(-Wide(a.low), Wide(a.high))});
}

Range and_range(const Bounds& x) {
  const Range a = x[0];
  const Range b = x[1];
  if (a.low < 0 && b.low < 0) return x.any();
  return {0, std::min(a.low < 0 ? INT64_MAX : a.high, b.low < 0 ? INT64_MAX : b.high)};
}

Range right_shift_range(const Bounds& x) {
  const Range a = x[0];
  const Range shift = x[1];
  const bool is_plain = a.low >= 0 && shift.low >= 0 && shift.high < 8 * bytes_of(x.question().result.dtype) - 1;
  return is_plain ? Range{a.low >> shift.high, a.high >> shift.low} : x.any();
}

Range cat_range(const Bounds& x) {
  std::optional<Range> all;
  for (const TensorId id : x.args().list(0)) {
    if (x.args().tensor_with_id(id).is_empty()) continue;
    const Range part = x.of_tensor(id);
    all = all ? hull(*all, part) : part;
  }
  return all.value_or(x.any());
}

RangeRule find_range_rule(std::string_view name) {
  struct Row {
    std::array<std::string_view, 16> names;
    RangeRule rule;
  };
  static constexpr auto kRows = std::to_array<Row>({
      {{"clone", "_to_copy", "repeat", "flip", "roll", "amax", "amin", "embedding", "index_select", "gather", "index",
        "scalar_tensor", "floor", "ceil", "round", "trunc"},
       as_argument<0>},
      {{"copy", "fill", "full", "full_like"}, as_argument<1>},
      {{"new_full"}, as_argument<2>},
      {{"masked_fill", "constant_pad_nd", "index_put"}, as_either<0, 2>},
      {{"index_copy", "index_fill"}, as_either<0, 3>},
      {{"scatter"},
       [](const Bounds& x) { return x.question().op.argument_names.size() == 4 ? hull(x[0], x[3]) : x.any(); }},
      {{"where"}, as_either<1, 2>},
      {{"zero", "zeros", "zeros_like", "new_zeros"}, [](const Bounds&) { return kOnlyZero; }},
      {{"ones", "ones_like", "new_ones"}, [](const Bounds&) { return Range{1, 1}; }},
      {{"tril", "triu"}, [](const Bounds& x) { return hull(x[0], kOnlyZero); }},
      {{"arange"}, arange_range},
      {{"cat"}, cat_range},
      {{"argmax", "argmin"}, position_range},
      {{"max", "min", "median"}, extreme_range},
      {{"sort", "topk"}, [](const Bounds& x) { return order_range(x, 2); }},
      {{"cummax", "cummin"}, [](const Bounds& x) { return order_range(x, 1); }},
      {{"searchsorted"}, [](const Bounds& x) { return Range{0, x.args().tensor(0).sizes.back().hint()}; }},
      {{"bucketize"}, [](const Bounds& x) { return Range{0, x.args().tensor(1).sizes.back().hint()}; }},
      {{"max_pool2d_with_indices"}, pooled_range},
      {{"sum"}, [](const Bounds& x) { return x.times(x[0], {reduced_count(x), reduced_count(x)}); }},
      {{"cumsum"}, cumsum_range},
      {{"add"}, [](const Bounds& x) { return x.plus(x[0], x.times(x[1], x[2])); }},
      {{"sub"}, [](const Bounds& x) { return x.minus(x[0], x.times(x[1], x[2])); }},
      {{"rsub"}, [](const Bounds& x) { return x.minus(x[1], x.times(x[0], x[2])); }},
      {{"mul"}, [](const Bounds& x) { return x.times(x[0], x[1]); }},
      {{"neg"}, [](const Bounds& x) { return x.minus(kOnlyZero, x[0]); }},
      {{"abs"}, abs_range},
      {{"relu"}, [](const Bounds& x) { return at_least(x[0], kOnlyZero); }},
      {{"clamp"}, clamp_range},
      {{"clamp_min", "maximum"}, [](const Bounds& x) { return at_least(x[0], x[1]); }},
      {{"clamp_max", "minimum"}, [](const Bounds& x) { return at_most(x[0], x[1]); }},
      {{"remainder"}, remainder_range},
      {{"fmod"}, fmod_range},
      {{"floor_divide", "div"}, quotient_range},
      {{"bitwise_and"}, and_range},
      {{"bitwise_right_shift", "__rshift__"}, right_shift_range},
  });
  if (name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
  const auto* row =
      std::ranges::find_if(kRows, [&](const Row& each) { return std::ranges::count(each.names, name) > 0; });
  return row == kRows.end() ? nullptr : row->rule;
}

/// A pointwise operator that writes may compute in another dtype than its target's, and wrap there.
bool computes_in_result_dtype(const RangeQuestion& q) {
  if (q.op.effect != Effect::Write || !q.op.casts_to_target) return true;
  bool is_any_alike = false;
  for (int i = 0; i < std::ssize(q.op.argument_names); ++i) {
    if (!q.args.is_tensor(i) || (i > 0 && i == q.op.target)) continue;
    const Tensor& operand = q.args.tensor(i);
    if (operand.dtype != q.result.dtype && !operand.is_wrapped_number) return false;
    is_any_alike |= !operand.is_wrapped_number;
  }
  return is_any_alike;
}

}  // namespace

Range wrapped(Range range, Dtype dtype) {
  const Range limits = range_of(dtype);
  return range.low < limits.low || range.high > limits.high ? limits : range;
}

std::optional<Range> result_range(const RangeQuestion& question) {
  const RangeRule rule = find_range_rule(question.op.short_name());
  if (rule == nullptr || !computes_in_result_dtype(question)) return std::nullopt;
  return rule(Bounds(question));
}

}  // namespace wick::ops
