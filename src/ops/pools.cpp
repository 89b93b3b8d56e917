// Max and average pooling. Small windows are unrolled. Their taps are clamped into the tensor, and the scheduler cuts
// the loops where a clamp takes effect, so that the interior pays nothing for the edges.
#include "ops/reducer.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

using ir::Op;

constexpr int64_t kMostUnrolledTaps = 25;

/// The stretch of one axis that a result's position covers.
struct Span {
  Size start;
  Size taps;
  int64_t dilation = 1;
  Size first;  // The part that lies inside the tensor is [first, end).
  Size end;
  int64_t safe_taps = 0;  // These first ones never pass the end, which is hard to prove of a symbolic size.
};
using Window = PerAxis<Span>;

struct Tap {
  Index index;  // Clamped into the window's part of the tensor.
  Value is_inside;
};

Tap tap_at(Lowering& l, const Window& window, Index index, const Index& place) {
  Value is_inside = l.constant(Dtype::Bool, 1);
  const int lead = index.size() - window.size();
  for (int i = 0; i < window.size(); ++i) {
    const Span& span = window[i];
    const Size position = span.start + place[i] * span.dilation;
    is_inside = is_inside & l.holds(position - span.first);
    index[lead + i] = max(position, span.first);
    if (place[i].is_constant() && place[i].hint() < span.safe_taps) continue;
    is_inside = is_inside & l.holds(span.end - 1 - position);
    index[lead + i] = min(index[lead + i], span.end - 1);
  }
  return {index, is_inside};
}

Value unroll(Op reduction, const Sizes& taps, Body body) {
  const int64_t count = product(taps).hint();
  Value result;
  for (int64_t tap = 0; tap < count; ++tap) {
    Index place;
    int64_t inner = count;
    for (const Size extent : taps) place.push_back(tap / (inner /= extent.hint()) % extent.hint());
    const Value value = body(place);
    result = result ? combine(reduction, result, value) : value;
  }
  return result;
}

bool is_few(Size taps) { return taps.is_constant() && taps.hint() <= kMostUnrolledTaps; }

Value reduce_window(Lowering& l, Op reduction, const Window& window, const Index& index,
                    absl::FunctionRef<Value(const Tap&)> body) {
  Sizes taps;
  for (const Span& span : window) taps.push_back(span.taps);
  const auto at = [&](const Index& place) { return body(tap_at(l, window, index, place)); };
  if (is_few(product(taps))) return unroll(reduction, taps, at);
  // Where the lanes are channels, a row of taps is unrolled. Otherwise the lanes may as well be the taps.
  const bool unrolls_rows = taps.size() == 2 && is_few(taps[1]) && l.view(0).layout.strides.back().hint() > 1;
  if (!unrolls_rows) return l.reduce(reduction, taps, at);
  return l.reduce(reduction, {taps[0]}, [&](const Index& row) {
    return unroll(reduction, {taps[1]}, [&](const Index& column) { return at({row[0], column[0]}); });
  });
}

Value average(Lowering& l, const Window& window, const Index& index, Size divisor) {
  const Value sum = reduce_window(l, Op::Sum, window, index, [&](const Tap& tap) {
    return select(tap.is_inside, widen(l.element(0, tap.index)), 0);
  });
  const Dtype dtype = arithmetic_type(l.result().dtype);
  if (!is_float(dtype)) return call(ir::ScalarFunction::TruncDivide, sum, l.position(divisor));
  return cast(sum, dtype) / cast(l.position(divisor), dtype);
}

/// Declines unless the operand is [batch,] channels and then `axes` more, of which only the batch may be empty.
void check_image(const Tensor& self, int axes) {
  require(self.rank() == axes + 1 || self.rank() == axes + 2, "the tensor has the wrong number of dimensions");
  for (int axis = self.rank() - axes - 1; axis < self.rank(); ++axis)
    require(self.sizes[axis] > 0, "the tensor is empty");
}

/// Windows of one size, a stride apart. The arguments are kernel_size, stride, padding, [dilation,] and ceil_mode.
class SlidingWindows {
 public:
  SlidingWindows(const Operands& args, int axes, bool has_dilation)
      : self_(args.tensor(0)), rounds_up_(args.is_set(has_dilation ? 5 : 4)) {
    check_image(self_, axes);
    for (int i = 0; i < axes; ++i) {
      const auto parameter = [&](int argument, int64_t least) {
        require(args[argument].count == 1 || args[argument].count == axes);
        const int64_t value = args.size(argument, std::min(i, args[argument].count - 1)).fixed();
        require(value >= least && value <= ir::Slide::kLargest);
        return value;
      };
      const ir::Slide slide{.taps = parameter(1, 1),
                            .stride = parameter(args[2].count == 0 ? 1 : 2, 1),
                            .padding = parameter(3, 0),
                            .dilation = has_dilation ? parameter(4, 1) : 1};
      require(slide.padding <= slide.taps / 2, "the padding is over half the window");
      require(slide.padding == 0 || slide.dilation <= self_.sizes[self_.rank() - axes + i],
              "a window may hold nothing but padding");
      slides_.push_back(slide);
    }
  }

  [[nodiscard]] Layout result(Dtype dtype) const {
    Sizes sizes = self_.sizes;
    for (int i = 0; i < slides_.size(); ++i) sizes[lead() + i] = count(slides_[i], sizes[lead() + i]);
    return dense(dtype, sizes, suggested_format(self_));
  }

  [[nodiscard]] Window at(const Index& index) const {
    Window window;
    for (int i = 0; i < slides_.size(); ++i) {
      const ir::Slide& slide = slides_[i];
      const Size size = self_.sizes[lead() + i];
      const int64_t overhang = slide.padding + (rounds_up_ ? slide.stride - 1 : 0);
      const int64_t safe_taps = slide.taps - ceil_div(overhang, slide.dilation).hint();
      window.push_back(
          {index[lead() + i] * slide.stride - slide.padding, slide.taps, slide.dilation, 0, size, safe_taps});
    }
    return window;
  }

  /// How many taps of an undilated window lie inside the tensor, or else inside the padded tensor.
  [[nodiscard]] Size area(const Window& window, bool includes_padding) const {
    Size area = 1;
    for (int i = 0; i < slides_.size(); ++i) {
      const int64_t margin = includes_padding ? slides_[i].padding : 0;
      const Span& span = window[i];
      area *= includes_padding && !rounds_up_
                  ? span.taps
                  : min(span.start + span.taps, span.end + margin) - max(span.start, -margin);
    }
    return area;
  }

 private:
  [[nodiscard]] int lead() const { return self_.rank() - slides_.size(); }

  [[nodiscard]] Size count(const ir::Slide& slide, Size size) const {
    const Size room = size + 2 * slide.padding - slide.reach();
    // Rounding up must not add a window that starts in the padding.
    const Size last =
        rounds_up_ ? min(ceil_div(room, slide.stride), (size + slide.padding - 1) / slide.stride) : room / slide.stride;
    require(last >= 0, "the window is larger than the tensor");
    return last + 1;
  }

  const Tensor& self_;
  bool rounds_up_;
  PerAxis<ir::Slide> slides_;
};

Value greatest_in(Lowering& l, const Window& window, const Index& index) {
  // Without dilation, a clamped tap only repeats another of the window's.
  const bool is_dilated = std::ranges::any_of(window, [](const Span& span) { return span.dilation > 1; });
  return reduce_window(l, Op::Greatest, window, index, [&](const Tap& tap) {
    const Value x = widen(l.element(0, tap.index));
    if (!is_dilated) return x;
    if (is_float(x.dtype())) return select(tap.is_inside, x, -ir::kInfinity);
    return select(tap.is_inside, x, x.dtype() == Dtype::I64 ? INT64_MIN : INT32_MIN);
  });
}

/// The place in its plane of the window's last NaN, or else of the first element that is the greatest.
Value place_of(Lowering& l, Value greatest, const Window& window, const Index& index) {
  const Value key = reduce_window(l, Op::Least, window, index, [&](const Tap& tap) {
    const Value x = widen(l.element(0, tap.index));
    const Value place = l.position(tap.index[index.size() - 2] * window[1].end + tap.index.back());
    const Value if_number = select(tap.is_inside & equal(x, greatest), place, INT64_MAX);
    return is_float(x.dtype()) ? select(tap.is_inside & is_nan(x), -1 - place, if_number) : if_number;
  });
  return select(key < 0, -1 - key, key);
}

void max_pool1d_shape(const Operands& args, Results& results) {
  require(is_float(args.tensor(0).dtype), "its dtype is not supported");
  results.add(SlidingWindows(args, 1, true).result(args.tensor(0).dtype));
}

void lower_max_pool1d(const Operands& args, Lowering& l) {
  const SlidingWindows windows(args, 1, true);
  l.define([&](const Index& index) { return greatest_in(l, windows.at(index), index); });
}

void max_pool2d_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  require(self.dtype != Dtype::Bool, "its dtype is not supported");
  results.add(results.add(SlidingWindows(args, 2, true).result(self.dtype))).dtype = Dtype::I64;
  if (is_float(self.dtype) || bytes_of(self.dtype) > 2 || suggested_format(self) == MemoryFormat::Contiguous) return;
  // Eager's channels-last kernel counts places in a signed integer as narrow as the elements.
  require(self.sizes[2] * self.sizes[3] < 1 << (bytes_of(self.dtype) * 8 - 1), "the image is too large for its dtype");
}

void lower_max_pool2d(const Operands& args, Lowering& l) {
  const SlidingWindows windows(args, 2, true);
  l.define(0, [&](const Index& index) { return greatest_in(l, windows.at(index), index); });
  l.define(1, [&](const Index& index) {
    return place_of(l, widen(l.load(l.unwritten_result(), index)), windows.at(index), index);
  });
}

void avg_pool2d_shape(const Operands& args, Results& results) {
  const Dtype dtype = args.tensor(0).dtype;
  require(is_float(dtype) || dtype == Dtype::I64, "its dtype is not supported");
  require(!args.has(6) || args.size(6) != 0, "it divides by zero");
  results.add(SlidingWindows(args, 2, false).result(dtype));
}

void lower_avg_pool2d(const Operands& args, Lowering& l) {
  const SlidingWindows windows(args, 2, false);
  l.define([&](const Index& index) {
    const Window window = windows.at(index);
    return average(l, window, index, args.has(6) ? args.size(6) : windows.area(window, args.is_set(5)));
  });
}

void adaptive_shape(const Operands& args, Results& results) {
  const Tensor& self = args.tensor(0);
  check_image(self, 2);
  require(is_float(self.dtype), "its dtype is not supported");
  require(args[1].count == 2 && args.size(1, 0) > 0 && args.size(1, 1) > 0);
  Sizes sizes = self.sizes;
  for (const int i : {0, 1}) sizes[self.rank() - 2 + i] = args.size(1, i);
  results.add(dense(self.dtype, sizes, suggested_format(self)));
}

Span adaptive_span(Size size, Size count, Size position) {
  if (count == 1) return {0, size, 1, 0, size};
  if (size % count == 0) return {position * (size / count), size / count, 1, 0, size, INT64_MAX};
  const Size start = position * size / count;
  const int64_t fewest = symbolic::both_constant(size, count) ? ceil_div(size, count).hint() : 0;
  return {start, size / count + 2, 1, start, ceil_div((position + 1) * size, count), fewest};
}

Size length_of(const Span& span) { return span.safe_taps == INT64_MAX ? span.taps : span.end - span.first; }

/// Tall windows without long runs are first summed down their columns, which reads whole lines at a time and leaves
/// little for the rest.
void lower_adaptive(const Operands& args, Lowering& l) {
  constexpr int64_t kLeastLines = 12;
  constexpr int64_t kLongRun = 32;
  const Layout& self = args.tensor(0);
  const int down = self.rank() - 2;
  const auto span_along = [&](int axis, const Index& index) {
    return adaptive_span(self.sizes[axis], l.result().sizes[axis], index[axis]);
  };
  const auto area_at = [&](const Index& index) {
    return length_of(span_along(down, index)) * length_of(span_along(down + 1, index));
  };
  const int64_t width = self.sizes.back().hint();
  const int64_t columns_of_result = l.result().sizes.back().hint();
  const bool has_long_runs =
      self.strides.back().hint() == 1 && width % columns_of_result == 0 && width >= kLongRun * columns_of_result;
  if (has_long_runs && l.result().sizes[down].is(1) && l.result().sizes.back().is(1)) {
    const auto element = [&](const Index& index) { return widen(l.element(0, index)); };
    return l.define(Reducer(self, AxisSet().set(down).set(down + 1)).mean(l, element));
  }
  const int64_t least_lines = width % columns_of_result == 0 ? kLeastLines : 2;
  if (has_long_runs || self.strides.back().hint() >= kLongRun ||
      self.strides[down].hint() < self.strides.back().hint() ||
      self.sizes[down].hint() < least_lines * l.result().sizes[down].hint()) {
    return l.define([&](const Index& index) {
      return average(l, {span_along(down, index), span_along(down + 1, index)}, index, area_at(index));
    });
  }
  const auto sum_along = [&](int axis, const View& source, const Index& index) {
    const Span span = span_along(axis, index);
    return l.reduce(Op::Sum, {span.taps}, [&](const Index& place) {
      const Size position = span.start + place[0];
      const bool is_exact = same(length_of(span), span.taps);
      Index at = index;
      at[axis] = is_exact ? position : min(position, self.sizes[axis] - 1);
      const Value element = widen(l.load(source, at));
      return is_exact ? element : select(l.holds(span.end - 1 - position), element, 0);
    });
  };
  Sizes sizes = self.sizes;
  sizes[down] = l.result().sizes[down];
  const View columns =
      temporary_like(l, self.strides, sizes, [&](const Index& index) { return sum_along(down, l.view(0), index); });
  l.pin(columns);
  const Dtype dtype = arithmetic_type(self.dtype);
  l.define([&](const Index& index) {
    return cast(sum_along(down + 1, columns, index), dtype) / cast(l.position(area_at(index)), dtype);
  });
}

}  // namespace

void add_pools(Table& table) {
  table.add("max_pool1d", max_pool1d_shape, lower_max_pool1d);
  table.add("max_pool2d_with_indices", max_pool2d_shape, lower_max_pool2d);
  table.add("avg_pool2d", avg_pool2d_shape, lower_avg_pool2d);
  table.add("adaptive_avg_pool2d", adaptive_shape, lower_adaptive);
  table.add("_adaptive_avg_pool2d", adaptive_shape, lower_adaptive);
}

}  // namespace wick::ops
