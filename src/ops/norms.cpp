// Operators that rescale a tensor by statistics of its own: softmax and the normalisations.
#include "ir/math.h"
#include "ops/reducer.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

using ir::Op;

void softmax_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  require(is_float(self.dtype) && !args.is_set(2), "its dtype is not supported");
  wrap_axis(args.flag(1), self.rank());
  results.add(dense(self.dtype, self.sizes));
}

// A NaN in a row reaches the sum, and from there every result, so the greatest element may pass over it.
void lower_softmax(const Operands& args, Lowering& l, bool takes_log) {
  const Tensor& self = args.tensor(0);
  const Reducer row(self.sizes, AxisSet().set(args.axis(1, self.rank())));
  const auto x = [&](const Index& index) { return widen(l.element(0, index)); };
  const View greatest = row.partial(l, [&](const Index& index) { return row.at(l, index, Op::GreatestNumber, x); });
  const auto shifted = [&](const Index& index) { return x(index) - l.load(greatest, index); };
  const View powers =
      l.temporary(self.sizes, [&](const Index& index) { return ir::exp_of_nonpositive(shifted(index)); });
  const View scale = row.partial(l, [&](const Index& at) {
    const Value total =
        cast(row.at(l, at, Op::Sum, [&](const Index& index) { return l.load(powers, index); }), powers.layout.dtype);
    return takes_log ? ir::log(total) : 1 / total;
  });
  l.define([&](const Index& index) {
    return takes_log ? shifted(index) - l.load(scale, index) : l.load(powers, index) * l.load(scale, index);
  });
}

/// Declines unless the weights from argument `first` up to `end` are absent or have these sizes. Returns their one
/// dtype, which the statistics have too: the input's, or f32 for an input of a half dtype.
Dtype check_weights(const Operands& args, int first, int end, const Sizes& sizes) {
  const Dtype input = args.tensor(0).dtype;
  require(is_float(input), "its dtype is not supported");
  require(!args.tensor(0).is_empty(), "the tensor is empty");
  std::optional<Dtype> dtype;
  for (int i = first; i < end; ++i) {
    if (!args.has(i)) continue;
    const Tensor& weight = args.tensor(i);
    require(weight.dtype == dtype.value_or(weight.dtype) &&
                (weight.dtype == input || weight.dtype == arithmetic_type(input)),
            "the dtypes differ");
    require(std::ranges::equal(weight.sizes, sizes), "a weight has the wrong sizes");
    dtype = weight.dtype;
  }
  return dtype.value_or(input);
}

Element elements_of(Lowering& l, const View& view) {
  return [&l, view](const Index& index) { return widen(l.load(view, index)); };
}

Element rounded_to(Dtype dtype, Element x) {
  return [dtype, x = std::move(x)](const Index& index) { return cast(x(index), dtype); };
}

Element squared_distance(Element a, Element b) {
  return [a = std::move(a), b = std::move(b)](const Index& index) {
    const Value distance = a(index) - b(index);
    return distance * distance;
  };
}

/// The mean and the reciprocal of the standard deviation, found in two passes.
struct Moments {
  Moments(Lowering& l, const View& input, const Reducer& reducer, int epsilon)
      : mean(reducer.partial(l,
                             rounded_to(arithmetic_type(input.layout.dtype), reducer.mean(l, elements_of(l, input))))) {
    set_scale(l, reducer, reducer.mean(l, squared_distance(elements_of(l, input), elements_of(l, mean))), epsilon);
  }

  /// Finds the moments along `first_axes` first, with both passes in the cache, and then pools them over all `axes`.
  Moments(Lowering& l, const View& input, AxisSet first_axes, AxisSet axes, int epsilon) {
    const Dtype dtype = arithmetic_type(input.layout.dtype);
    const Reducer first(input.layout.sizes, first_axes);
    const auto mean_of_parts = [&](Element x) {
      return elements_of(l, temporary_like(l, input.layout.strides, first.result_sizes(true),
                                           rounded_to(dtype, first.mean(l, std::move(x)))));
    };
    const Element means = mean_of_parts(elements_of(l, input));
    const Element variances = mean_of_parts(squared_distance(elements_of(l, input), means));
    const Reducer rest(first.result_sizes(true), axes);
    mean = rest.partial(l, rounded_to(dtype, rest.mean(l, means)));
    const Element between = squared_distance(means, elements_of(l, mean));
    set_scale(l, rest, rest.mean(l, [&](const Index& index) { return variances(index) + between(index); }), epsilon);
  }

  void set_scale(Lowering& l, const Reducer& reducer, const Element& variance, int epsilon) {
    const Dtype dtype = mean.layout.dtype;
    scale = reducer.partial(
        l, [&](const Index& at) { return 1 / sqrt(cast(variance(at), dtype) + l.scalar(epsilon, dtype)); });
  }

  Value normalize(Lowering& l, Value x, const Index& index) const {
    return (widen(x) - l.load(mean, index)) * l.load(scale, index);
  }

  /// Defines the operator's second and third results.
  void define(Lowering& l, const Reducer& reducer) const {
    l.define(1, [&](const Index& index) { return l.load(mean, reducer.full_index(index)); });
    l.define(2, [&](const Index& index) { return l.load(scale, reducer.full_index(index)); });
  }

  View mean;
  View scale;
};

/// Applies the optional weight at argument `weight` and the bias after it.
Value affine(const Operands& args, Lowering& l, Value x, int weight, const Index& index) {
  const auto parameter = [&](int i) { return widen(l.element(i, index)); };
  if (args.has(weight) && args.has(weight + 1)) return fma(x, parameter(weight), parameter(weight + 1));
  if (args.has(weight)) return x * parameter(weight);
  return args.has(weight + 1) ? x + parameter(weight + 1) : x;
}

Reducer layer_reducer(const Operands& args) {
  const Tensor& self = args.tensor(0);
  const int lead = self.rank() - args[1].count;
  require(args[1].count > 0 && lead >= 0 && std::ranges::equal(std::span(self.sizes).subspan(lead), args.sizes(1)),
          "the normalised sizes are not the last ones");
  return {self, AxisSet().set() << lead};
}

void layer_norm_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  const Layout statistic = dense(check_weights(args, 2, 4, args.sizes(1)), layer_reducer(args).result_sizes(true));
  results.add(dense(self.dtype, self.sizes));
  results.add(statistic);
  results.add(statistic);
}

void lower_layer_norm(const Operands& args, Lowering& l) {
  const Reducer reducer = layer_reducer(args);
  const Moments moments(l, l.view(0), reducer, 4);
  moments.define(l, reducer);
  l.define(0, [&](const Index& index) {
    return affine(args, l, moments.normalize(l, l.element(0, index), index), 2, index);
  });
}

/// Defines the result as x * scale + shift, with the statistics and the weights at arguments 1 and 2 folded into two
/// tables. That is one instruction for each element, and puts NaN where eager's same folding does. `planes` is
/// [batch or 1, channels], and the statistics take such an index.
void define_folded(const Operands& args, Lowering& l, const Sizes& planes, Body mean, Body inverse_deviation) {
  const View scale = l.temporary(planes, [&](const Index& plane) {
    return args.has(1) ? inverse_deviation(plane) * widen(l.element(1, plane)) : inverse_deviation(plane);
  });
  const View shift = l.temporary(planes, [&](const Index& plane) {
    const Value factor = l.load(scale, plane);
    return fma(-mean(plane), factor, args.has(2) ? widen(l.element(2, plane)) : constant_like(factor, 0));
  });
  l.define(0, [&](const Index& index) {
    const Index plane{index[0], index[1]};
    return fma(widen(l.element(0, index)), l.load(scale, plane), l.load(shift, plane));
  });
}

/// The input with its channels split into groups, as [batch, group, channel, ...].
Layout in_groups(const Operands& args) {
  Layout layout = static_cast<const Layout&>(args.tensor(0));
  const int64_t groups = args.size(6).fixed();
  require(layout.rank() >= 2 && groups > 0 && layout.sizes[1] % groups == 0, "the groups do not divide the channels");
  require(layout.sizes[0] == args.size(3) && layout.sizes[1] == args.size(4) &&
          layout.numel() == args.size(3) * args.size(4) * args.size(5));
  layout.sizes[1] = layout.sizes[1] / groups;
  layout.strides.insert(1, layout.strides[1] * layout.sizes[1]);
  layout.sizes.insert(1, groups);
  return layout;
}

void group_norm_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  const Layout groups = in_groups(args);
  const Dtype statistic = check_weights(args, 1, 3, {self.sizes[1]});
  results.add(dense(self.dtype, self.sizes, suggested_format(self)));
  results.add(results.add(dense(statistic, {groups.sizes[0], groups.sizes[1]})));
}

/// Where the channels are innermost, a group's elements are scattered in short runs, but each channel is a column.
Moments group_moments(Lowering& l, const View& input, AxisSet axes) {
  constexpr int kEpsilon = 7;
  constexpr int kFirstSpatial = 3;
  constexpr int64_t kCachedElements = 1 << 14;
  const Layout& layout = input.layout;
  const bool has_columns = layout.rank() > kFirstSpatial && layout.strides[2].hint() == 1 &&
                           layout.sizes[1].hint() > 1 && layout.strides.back().hint() > 1;
  if (!has_columns) return {l, input, Reducer(layout, axes), kEpsilon};
  int first = layout.rank() - 1;
  while (first > kFirstSpatial && (layout.sizes[first - 1] * layout.strides[first - 1]).hint() <= kCachedElements)
    --first;
  return {l, input, AxisSet().set() << first, axes, kEpsilon};
}

void lower_group_norm(const Operands& args, Lowering& l) {
  const View input{l.view(0).buffer, in_groups(args)};
  const AxisSet axes = AxisSet().set() << 2;
  const Reducer reducer(input.layout.sizes, axes);
  const Moments moments = group_moments(l, input, axes);
  moments.define(l, reducer);
  const auto of_group = [&](const View& statistic) {
    return [&](const Index& plane) {
      return l.load(statistic, reducer.full_index({plane[0], plane[1] / input.layout.sizes[2]}));
    };
  };
  define_folded(args, l, {input.layout.sizes[0], args.tensor(0).sizes[1]}, of_group(moments.mean),
                of_group(moments.scale));
}

/// Axes of size one make a layout ambiguous, and eager reads it differently when every operand is dense.
MemoryFormat batch_norm_format(const Operands& args) {
  const Tensor& self = args.tensor(0);
  for (int i = 1; i < 5; ++i) {
    if (args.has(i) && !is_contiguous(args.tensor(i))) return suggested_format(self);
  }
  if (is_contiguous(self)) return MemoryFormat::Contiguous;
  return is_channels_last(self) ? channels_last_for(self.rank()) : suggested_format(self);
}

void batch_norm_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  const bool uses_own_statistics = args.is_set(5);
  require(self.rank() >= 2 && args.has(3) != uses_own_statistics && args.has(4) != uses_own_statistics,
          "it updates running statistics");
  const Dtype statistic = check_weights(args, 1, 5, {self.sizes[1]});
  results.add(dense(self.dtype, self.sizes, batch_norm_format(args)));
  results.add(results.add(dense(statistic, {uses_own_statistics ? self.sizes[1] : 0})));
}

void lower_batch_norm(const Operands& args, Lowering& l) {
  const Sizes planes{1, args.tensor(0).sizes[1]};
  if (!args.is_set(5)) {
    const auto inverse_deviation = [&](const Index& plane) {
      const Value variance = widen(l.element(4, plane));
      return 1 / sqrt(variance + l.scalar(7, variance.dtype()));
    };
    define_folded(args, l, planes, [&](const Index& plane) { return widen(l.element(3, plane)); }, inverse_deviation);
    return;
  }
  const Reducer reducer(args.tensor(0), AxisSet().set().reset(1));
  const Moments moments(l, l.view(0), reducer, 7);
  moments.define(l, reducer);
  const auto of_channel = [&](const View& statistic) {
    // Eager normalises by the statistics as it returns them, rounded to their dtype.
    return [&](const Index& plane) {
      return widen(cast(l.load(statistic, reducer.full_index({plane[1]})), l.result(1).dtype));
    };
  };
  define_folded(args, l, planes, of_channel(moments.mean), of_channel(moments.scale));
}

}  // namespace

void add_norms(Table& table) {
  table.add("_softmax", softmax_shape, [](const Operands& args, Lowering& l) { lower_softmax(args, l, false); });
  table.add("_log_softmax", softmax_shape, [](const Operands& args, Lowering& l) { lower_softmax(args, l, true); });
  table.add("native_layer_norm", layer_norm_shape, lower_layer_norm);
  table.add("native_group_norm", group_norm_shape, lower_group_norm);
  table.add("native_batch_norm", batch_norm_shape, lower_batch_norm);
  table.transparent.insert(table.transparent.end(), {"_safe_softmax", "_native_batch_norm_legit_no_training"});
  table.add("_native_batch_norm_legit", batch_norm_shape, lower_batch_norm);
}

}  // namespace wick::ops
