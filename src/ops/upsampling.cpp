// Nearest and linear resizing. Source positions come from real arithmetic, whose rounding decides which element is
// read, so each formula keeps eager's type and order.
#include "ops/lowering.h"
#include "ops/strides.h"

namespace wick::ops {
namespace {

/// One resized axis.
struct Resize {
  Resize(const Operands& args, int first_scale, int i)
      : axis(2 + i), from(args.tensor(0).sizes[axis]), to(args.size(1, i)), stride(args.tensor(0).strides[axis]) {
    if (args.has(first_scale + i)) scale = args.scalar(first_scale + i).fixed();
  }

  /// How far the source moves for each step of the result.
  [[nodiscard]] Value step(Lowering& l, Dtype dtype) const {
    return scale > 0 ? l.constant(dtype, 1 / scale) : cast(l.position(from), dtype) / cast(l.position(to), dtype);
  }

  /// The element at or before a source position.
  [[nodiscard]] Value floor(Lowering& l, Value position) const {
    return lesser(cast(lesser(cast(position, Dtype::F32), 0x1p62), Dtype::I64), l.position(from - 1));
  }

  int axis;
  Size from;
  Size to;
  Size stride;
  double scale = 0;
};

void resize_shape(const Operands& args, Results& results, int axes) {
  const Tensor& self = args.tensor(0);
  require(self.rank() == axes + 2 && args[1].count == axes, "the tensor has the wrong number of dimensions");
  require(!self.is_empty(), "the tensor is empty");
  Sizes sizes = self.sizes;
  for (int i = 0; i < axes; ++i) {
    sizes[2 + i] = args.size(1, i);
    require(sizes[2 + i] > 0, "a size is not positive");
  }
  results.add(dense(self.dtype, sizes, suggested_format(self)));
}

/// Eager has a second kernel for small and for channels-last images. It works in f32 whatever the dtype, and ignores
/// the scale where the size stays or doubles.
bool takes_image_kernel(const Operands& args) {
  const Tensor& self = args.tensor(0);
  return self.rank() == 4 &&
         ((is_channels_last(self) && self.sizes[1] > 3) || args.size(1, 0) + args.size(1, 1) <= 128);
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

void lower_nearest(const Operands& args, Lowering& l) {
  const bool is_wide = l.result().dtype == Dtype::F64 && !takes_image_kernel(args);
  const Dtype dtype = is_wide ? Dtype::F64 : Dtype::F32;
  l.define([&](Index index) {
    Value offset;
    for (int i = 0; i < args[1].count; ++i) {
      const Resize resize(args, 2, i);
      Size& position = index[resize.axis];
      if (const int64_t count = repeat_count(args, resize); count > 0) {
        position = position / count;
        continue;
      }
      const Value source = resize.floor(l, cast(l.position(std::exchange(position, 0)), dtype) * resize.step(l, dtype));
      offset = offset ? offset + source * l.position(resize.stride) : source * l.position(resize.stride);
    }
    return l.load(l.view(0), index, offset);
  });
}

/// Tables with an entry for each position along a resized axis.
struct Blend {
  Blend(Lowering& l, const Resize& resize, bool aligns_corners, bool fuses, Dtype weight_dtype) : axis(resize.axis) {
    const Dtype dtype = arithmetic_type(l.result().dtype);
    const Value is_unchanged = equal(l.position(resize.from), l.position(resize.to));
    const auto real = [&](Size size) { return cast(l.position(size), dtype); };
    const auto source = [&](const Index& at) {
      const auto between_centres = [&] {
        const Value step = resize.step(l, dtype);
        const Value centre = real(at[0]) + 0.5;
        return greater(fuses ? fma(step, centre, -0.5) : step * centre - 0.5, 0);
      };
      const Value moved =
          aligns_corners ? real(resize.from - 1) / real(max(resize.to - 1, 1)) * real(at[0]) : between_centres();
      return select(is_unchanged, real(at[0]), moved);
    };
    const auto before = [&](const Index& at) { return resize.floor(l, source(at)); };
    offsets[0] = l.temporary({resize.to}, [&](const Index& at) { return before(at) * l.position(resize.stride); });
    offsets[1] = l.temporary({resize.to}, [&](const Index& at) {
      const Value after = select(is_unchanged, before(at), lesser(before(at) + 1, l.position(resize.from - 1)));
      return after * l.position(resize.stride);
    });
    const auto rounded = [&](Value weight) { return widen(cast(weight, weight_dtype)); };
    const auto nearness = [&](const Index& at) {
      return rounded(lesser(greater(source(at) - cast(before(at), dtype), 0), 1));
    };
    // Eager rounds each weight, so in a half dtype the two may not add up to one.
    weights[0] = l.temporary({resize.to}, [&](const Index& at) { return rounded(1 - nearness(at)); });
    weights[1] = l.temporary({resize.to}, nearness);
  }

  int axis;
  // Of the elements before and after.
  std::array<View, 2> offsets;
  std::array<View, 2> weights;
};

Value interpolate(Lowering& l, std::span<const Blend> blends, Index index, Value offset) {
  if (blends.empty()) return widen(l.load(l.view(0), index, offset));
  const Blend& blend = blends.front();
  const Index at{std::exchange(index[blend.axis], 0)};
  const auto side = [&](int which) {
    const Value part = l.load(blend.offsets[which], at);
    return interpolate(l, blends.subspan(1), index, offset ? offset + part : part);
  };
  return fma(side(1), l.load(blend.weights[1], at), side(0) * l.load(blend.weights[0], at));
}

void lower_linear_resize(const EagerTraits& traits, const Operands& args, Lowering& l) {
  const Dtype dtype = l.result().dtype;
  const Dtype weight_dtype = is_half(dtype) && takes_image_kernel(args) ? Dtype::F32 : dtype;
  const bool fuses = traits.resizing_fuses || takes_image_kernel(args);
  std::vector<Blend> blends;
  blends.reserve(args[1].count);
  for (int i = 0; i < args[1].count; ++i)
    blends.emplace_back(l, Resize(args, 3, i), args.is_set(2), fuses, weight_dtype);
  l.define([&](const Index& index) { return interpolate(l, blends, index, {}); });
}

void add_resizes(Table& table, const char* nearest, const char* linear, int axes) {
  const auto nearest_shape = [=](const Operands& args, Results& results) {
    require(is_float(args.tensor(0).dtype) || args.tensor(0).dtype == Dtype::U8, "its dtype is not supported");
    resize_shape(args, results, axes);
  };
  const auto linear_shape = [=](const Operands& args, Results& results) {
    require(is_float(args.tensor(0).dtype), "it interpolates integers");
    resize_shape(args, results, axes);
  };
  table.add(nearest, nearest_shape, lower_nearest);
  table.add(linear, linear_shape, std::bind_front(lower_linear_resize, table.traits));
}

}  // namespace

void add_upsampling(Table& table) {
  add_resizes(table, "upsample_nearest1d", "upsample_linear1d", 1);
  add_resizes(table, "upsample_nearest2d", "upsample_bilinear2d", 2);
}

}  // namespace wick::ops
