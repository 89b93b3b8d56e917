// Nearest, linear and cubic resizing. Source positions come from real arithmetic, whose rounding decides which element
// is read, so each formula keeps eager's type and order.
#include "ops/reducer.h"
#include "ops/resize.h"

namespace wick::ops {
namespace {

/// Eager has a second kernel for small and for channels-last images. It works in f32 whatever the dtype, and ignores
/// the scale where the size stays or doubles.
bool takes_image_kernel(const Operands& args) {
  const Tensor& self = args.tensor(0);
  return self.rank() >= 4 && ((is_channels_last(self) && self.sizes[1] > 3) ||
                              (self.rank() == 4 && args.size(1, 0) + args.size(1, 1) <= 128));
}

/// How many times each element is repeated, if it is the same for all, and otherwise zero.
int64_t repeat_count(const Operands& args, const Resize& resize) {
  // Within these limits the f32 formula never lands beside the exact quotient.
  constexpr int64_t kMostRepeats = 8;
  constexpr int64_t kLongest = 1 << 20;
  const int64_t count = resize.to.hint() / resize.from.hint();
  if (resize.scale > 0 && resize.scale != static_cast<double>(count)) {
    const bool stays = resize.scale < 2 && resize.to == resize.from;
    return (stays || resize.to == resize.from * 2) && takes_image_kernel(args) ? count : 0;
  }
  // If it does not hold, the formula serves every size, and needs no guard.
  const bool repeats = count <= kMostRepeats && resize.to.hint() == resize.from.hint() * count;
  if (repeats && resize.to == resize.from * count && resize.to <= kLongest) return count;
  return 0;
}

/// Looks up places in tables. Where the image grows downwards, its lines are resized first, since a gather costs far
/// more than blending whole lines. After a convolution all of it stays channels-last.
class Resampler {
 public:
  /// The value along one resized axis, from that at each place in the source.
  using Sample = absl::FunctionRef<Value(int which, Size position, absl::FunctionRef<Value(Value place)> at)>;

  Resampler(const Operands& args, Lowering& l, Sample sample)
      : args_(args), l_(l), sample_(sample), source_(l.view(0)) {}

  void define() && {
    const Layout& result = l_.result();
    const bool is_led = l_.follows_lead(0) && result.rank() == 4;
    const Sizes order = is_led ? dense(result.dtype, result.sizes, MemoryFormat::ChannelsLast).strides : result.strides;
    if (is_led)
      source_ = temporary_like(l_, order, source_.layout.sizes, [&](const Index& at) { return l_.load(source_, at); });
    int axes = args_[1].count;
    for (; axes > 1 && result.sizes[axes].hint() >= source_.layout.sizes[axes].hint(); --axes) {
      Sizes sizes = source_.layout.sizes;
      sizes[axes + 1] = result.sizes[axes + 1];
      source_ = temporary_like(l_, order, sizes, [&](const Index& at) { return resample(at, axes - 1, axes, {}); });
    }
    const auto resized = [&](const Index& at) { return resample(at, 0, axes, {}); };
    if (!is_led) return l_.define(resized);
    const View image =
        temporary_like(l_, order, result.sizes, [&](const Index& at) { return cast(resized(at), result.dtype); });
    l_.lead_layout(image);
    l_.define([&](const Index& at) { return l_.load(image, at); });
  }

 private:
  Value resample(Index index, int which, int end, Value offset) {
    if (which == end) return l_.load(source_, index, offset);
    const Size position = std::exchange(index[2 + which], 0);
    return sample_(which, position, [&](Value place) {
      const Value along = place * l_.position(source_.layout.strides[2 + which]);
      return resample(index, which + 1, end, offset ? offset + along : along);
    });
  }

  const Operands& args_;
  Lowering& l_;
  Sample sample_;
  View source_;
};

void lower_nearest(const Operands& args, Lowering& l) {
  PerAxis<int64_t> counts;
  for (int i = 0; i < args[1].count; ++i) counts.push_back(repeat_count(args, Resize(args, 2, i)));
  if (std::ranges::count(counts, 0) == 0) {
    return l.define([&](Index index) {
      for (int i = 0; i < counts.size(); ++i) index[2 + i] = index[2 + i] / counts[i];
      return l.element(0, index);
    });
  }
  const Dtype dtype = l.result().dtype == Dtype::F64 && !takes_image_kernel(args) ? Dtype::F64 : Dtype::F32;
  std::vector<View> places;
  for (int i = 0; i < counts.size(); ++i) {
    const Resize resize(args, 2, i);
    places.push_back(l.stored({resize.to}, [&](const Index& at) {
      return counts[i] > 0 ? l.position(at[0] / counts[i])
                           : resize.floor(l, cast(l.position(at[0]), dtype) * resize.step(l, dtype));
    }));
  }
  Resampler(args, l, [&](int which, Size position, auto at) { return at(l.load(places[which], {position})); }).define();
}

/// Takes the element under the centre of each position.
void lower_nearest_exact(const EagerTraits& traits, const Operands& args, Lowering& l) {
  const bool is_direct = takes_image_kernel(args);
  const Dtype dtype = l.result().dtype == Dtype::F64 && !is_direct ? Dtype::F64 : Dtype::F32;
  std::vector<View> places;
  for (int i = 0; i < args[1].count; ++i) {
    const Resize resize(args, 2, i);
    places.push_back(l.stored({resize.to}, [&](const Index& at) {
      const Value centre = cast(l.position(at[0]), dtype) + 0.5;
      const Value step = resize.step(l, dtype);
      return resize.floor(
          l, is_direct ? step * centre : (traits.resizing_fuses ? fma(step, centre, -0.5) : step * centre - 0.5) + 0.5);
    }));
  }
  Resampler(args, l, [&](int which, Size position, auto at) { return at(l.load(places[which], {position})); }).define();
}

/// Tables with an entry for each position along a resized axis.
struct Blend {
  Blend(Lowering& l, const Resize& resize, bool aligns_corners, bool fuses, Dtype weight_dtype) {
    const Dtype dtype = arithmetic_type(l.result().dtype);
    const Value is_unchanged = equal(l.position(resize.from), l.position(resize.to));
    const auto real = [&](Size size) { return cast(l.position(size), dtype); };
    const auto source = [&](const Index& at) {
      const auto between_centres = [&] {
        const Value step = resize.step(l, dtype);
        const Value centre = real(at[0]) + 0.5;
        return greater(fuses ? fma(step, centre, -0.5) : step * centre - 0.5, 0);
      };
      const Value moved = aligns_corners ? resize.corner_step(l, dtype) * real(at[0]) : between_centres();
      return select(is_unchanged, real(at[0]), moved);
    };
    const auto before = [&](const Index& at) { return resize.floor(l, source(at)); };
    places[0] = l.temporary({resize.to}, before);
    places[1] = l.temporary({resize.to}, [&](const Index& at) {
      return select(is_unchanged, before(at), lesser(before(at) + 1, l.position(resize.from - 1)));
    });
    const auto rounded = [&](Value weight) { return widen(cast(weight, weight_dtype)); };
    const auto nearness = [&](const Index& at) {
      return rounded(lesser(greater(source(at) - cast(before(at), dtype), 0), 1));
    };
    // Eager rounds each weight, so in a half dtype the two may not add up to one.
    weights[0] = l.temporary({resize.to}, [&](const Index& at) { return rounded(1 - nearness(at)); });
    weights[1] = l.temporary({resize.to}, nearness);
  }

  // Of the elements before and after.
  std::array<View, 2> places;
  std::array<View, 2> weights;
};

void lower_linear_resize(const EagerTraits& traits, const Operands& args, Lowering& l) {
  const Dtype dtype = l.result().dtype;
  const Dtype weight_dtype = is_half(dtype) && takes_image_kernel(args) ? Dtype::F32 : dtype;
  const bool fuses = traits.resizing_fuses || takes_image_kernel(args);
  std::vector<Blend> blends;
  blends.reserve(args[1].count);
  for (int i = 0; i < args[1].count; ++i)
    blends.emplace_back(l, Resize(args, 3, i), args.is_set(2), fuses, weight_dtype);
  Resampler(args, l, [&](int which, Size position, auto at) {
    const Blend& blend = blends[which];
    const auto side = [&](int after) { return widen(at(l.load(blend.places[after], {position}))); };
    return fma(side(1), l.load(blend.weights[1], {position}), side(0) * l.load(blend.weights[0], {position}));
  }).define();
}

void lower_cubic_resize(const EagerTraits& traits, const Operands& args, Lowering& l) {
  const Dtype dtype = l.result().dtype;
  std::array<std::array<View, 4>, 2> places;
  std::array<std::array<View, 4>, 2> weights;
  for (const int which : {0, 1}) {
    const Resize resize(args, 3, which);
    const auto source = [&](const Index& at) {
      const Value position = cast(l.position(at[0]), dtype);
      if (args.is_set(2)) return resize.corner_step(l, dtype) * position;
      return traits.resizing_fuses ? fma(resize.step(l, dtype), position + 0.5, -0.5)
                                   : resize.step(l, dtype) * (position + 0.5) - 0.5;
    };
    const auto before = [&](const Index& at) {
      return resize.floor(l, round(cast(source(at), Dtype::F32), ir::Rounding::Down));
    };
    for (int tap = 0; tap < 4; ++tap) {
      places[which][tap] = l.stored({resize.to}, [&](const Index& at) {
        return lesser(greater(before(at) + (tap - 1), 0), l.position(resize.from - 1));
      });
      weights[which][tap] = l.stored({resize.to}, [&](const Index& at) {
        return cubic_weights(lesser(greater(source(at) - cast(before(at), dtype), 0), 1))[tap];
      });
    }
  }
  Resampler(args, l, [&](int which, Size position, auto at) {
    Value sum = l.constant(dtype, -0.0);
    for (int tap = 0; tap < 4; ++tap)
      sum = fma(at(l.load(places[which][tap], {position})), l.load(weights[which][tap], {position}), sum);
    return sum;
  }).define();
}

void add_resizes(Table& table, const char* nearest, const char* exact, const char* linear, int axes) {
  const auto nearest_shape = [=](const Operands& args, Results& results) {
    require(is_float(args.tensor(0).dtype) || args.tensor(0).dtype == Dtype::U8, "its dtype is not supported");
    resize_shape(args, results, axes);
    for (int i = 0; i < axes; ++i) repeat_count(args, Resize(args, 2, i));  // Ties a symbolic result to its source.
  };
  const auto linear_shape = [=](const Operands& args, Results& results) {
    require(is_float(args.tensor(0).dtype), "it interpolates integers");
    resize_shape(args, results, axes);
  };
  table.add(nearest, nearest_shape, lower_nearest);
  table.add(exact, nearest_shape, std::bind_front(lower_nearest_exact, table.traits));
  table.add(linear, linear_shape, std::bind_front(lower_linear_resize, table.traits));
}

}  // namespace

void add_upsampling(Table& table) {
  add_resizes(table, "upsample_nearest1d", "_upsample_nearest_exact1d", "upsample_linear1d", 1);
  add_resizes(table, "upsample_nearest2d", "_upsample_nearest_exact2d", "upsample_bilinear2d", 2);
  add_resizes(table, "upsample_nearest3d", "_upsample_nearest_exact3d", "upsample_trilinear3d", 3);
  table.add("upsample_bicubic2d", wide_resize_shape, std::bind_front(lower_cubic_resize, table.traits));
}

}  // namespace wick::ops
