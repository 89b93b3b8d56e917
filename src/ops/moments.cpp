#include "ops/moments.h"

namespace wick::ops {
namespace {

/// The extremes of the elements, which are found in the same pass as their sum. They pass over a NaN.
struct Extremes {
  Extremes(Lowering& l, const Reducer& reducer, const Element& x, MakePartial partial)
      : greatest(partial(reducer.reduce(l, ir::Op::GreatestNumber, x))),
        least_negated(
            partial(reducer.reduce(l, ir::Op::GreatestNumber, [x](const Index& index) { return -x(index); }))) {}

  [[nodiscard]] Value width(Lowering& l, const Index& at) const {
    return l.load(greatest, at) + l.load(least_negated, at);
  }

  View greatest;
  View least_negated;
};

/// A sum of equal elements is rounded, and may overflow, so their mean is one of them instead.
View exact_mean(Lowering& l, const Reducer& reducer, const Element& x, const Extremes& extremes, MakePartial partial) {
  const Element mean = reducer.mean(l, x);
  return partial([&](const Index& at) {
    const Value greatest = l.load(extremes.greatest, at);
    const Value rounded = cast(mean(at), greatest.dtype());
    return select(equal(extremes.width(l, at), 0) & !is_nan(rounded), greatest, rounded);
  });
}

/// The power of two that brings an f32 below two, or one if it is there already.
Value shrinking_factor(Value size) {
  constexpr int32_t kExponent = 0x7f80'0000;
  constexpr int32_t kTwiceTheBias = 0x7f00'0000;
  const Value bits = bitcast(lesser(greater(size, 1), 0x1p126), Dtype::I32);
  return bitcast(kTwiceTheBias - (bits & kExponent), Dtype::F32);
}

}  // namespace

// Squaring in f64 would do too, but takes a third longer than scaling.
Moments moments_of(Lowering& l, const Reducer& reducer, const Element& x, MakePartial partial) {
  const Extremes extremes(l, reducer, x, partial);
  const View mean = exact_mean(l, reducer, x, extremes, partial);
  if (mean.layout.dtype == Dtype::F64) {
    return {mean, reducer.mean(l, [&l, x, mean](const Index& index) {
              const Value distance = x(index) - l.load(mean, index);
              return distance * distance;
            })};
  }
  const View factor = partial([&](const Index& at) { return shrinking_factor(extremes.width(l, at)); });
  const Element shrunk = reducer.mean(l, [&l, x, mean, factor](const Index& index) {
    const Value distance = fma(x(index), l.load(factor, index), -l.load(mean, index) * l.load(factor, index));
    return distance * distance;
  });
  return {mean, [&l, shrunk, factor](const Index& at) {
            const Value wide = cast(l.load(factor, at), Dtype::F64);
            return shrunk(at) * (1 / (wide * wide));
          }};
}

Moments moments_of(Lowering& l, const Reducer& reducer, const Element& x) {
  return moments_of(l, reducer, x, [&](Body body) { return reducer.partial(l, body); });
}

View centre_of(Lowering& l, const Reducer& reducer, const Element& x) {
  const auto partial = [&](Body body) { return reducer.partial(l, body); };
  return exact_mean(l, reducer, x, Extremes(l, reducer, x, partial), partial);
}

}  // namespace wick::ops
