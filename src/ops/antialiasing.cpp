// Resizing through a filter that widens as the image shrinks. It takes one pass for each axis whose size changes.
#include <cmath>

#include "ops/reducer.h"
#include "ops/resize.h"

namespace wick::ops {
namespace {

struct Filter {
  int radius;
  Value (*weight)(Value distance);
};

constexpr Filter kTent{1, [](Value distance) { return greater(1 - distance, 0); }};
constexpr Filter kCubic{2, [](Value distance) {
                          constexpr double kSteepness = -0.5;
                          return select(distance < 1, cubic_weights(distance, kSteepness)[1],
                                        select(distance < 2, cubic_weights(distance - 1, kSteepness)[0], 0));
                        }};

class FilterPass {
 public:
  FilterPass(const Operands& args, Lowering& l, Filter filter, int which) : l_(l), resize_(args, 3, which) {
    const Dtype dtype = l.result().dtype;
    const Value step =
        args.is_set(2) ? select(l.holds(resize_.to - 2), resize_.corner_step(l, dtype), 0) : resize_.step(l, dtype);
    const Value spread = greater(step, 1);
    const Size widest = resize_.scale > 0 && !args.is_set(2)
                            ? static_cast<int64_t>(std::ceil(std::min(filter.radius / resize_.scale, 0x1p40)))
                            : ceil_div(resize_.from * filter.radius, max(resize_.to - (args.is_set(2) ? 1 : 0), 1));
    taps_ = min(max(widest, filter.radius) * 2 + 1, resize_.from).fixed();
    const auto centre = [&](Size position) { return step * (cast(l.position(position), dtype) + 0.5); };
    const auto edge = [&](Size position, int side) {
      const Value place = cast(centre(position) + spread * (side * filter.radius), Dtype::F64) + 0.5;
      return cast(lesser(greater(place, 0), cast(l.position(resize_.from), Dtype::F64)), Dtype::I64);
    };
    firsts_ = l.stored({resize_.to}, [&](const Index& at) { return edge(at[0], -1); });
    ends_ = l.stored({resize_.to}, [&](const Index& at) { return edge(at[0], 1); });
    const View raw = l.temporary({taps_, resize_.to}, [&](const Index& at) {
      const Value distance =
          abs((cast(l.load(firsts_, {at[1]}) + l.position(at[0]), dtype) - centre(at[1]) + 0.5) * (1 / spread));
      return select(is_inside(at[0], at[1]), filter.weight(distance), 0);
    });
    weights_ = l.stored({taps_, resize_.to}, [&](const Index& at) {
      const Value total =
          cast(l.reduce(ir::Op::Sum, {taps_}, [&](const Index& tap) { return l.load(raw, {tap[0], at[1]}); }), dtype);
      return l.load(raw, at) / select(equal(total, 0), 1, total);
    });
  }

  View operator()(const View& source) const {
    constexpr int64_t kMostUnrolled = 17;
    Sizes sizes = source.layout.sizes;
    sizes[resize_.axis] = resize_.to;
    View result = temporary_like(l_, l_.result().strides, sizes, [&](Index index) {
      const Size position = std::exchange(index[resize_.axis], 0);
      const auto term = [&](const Index& tap) {
        const Value place = lesser(cast(l_.load(firsts_, {position}) + l_.position(tap[0]), Dtype::I32),
                                   cast(l_.position(resize_.from - 1), Dtype::I32));
        const Value x =
            l_.load(source, index, cast(place, Dtype::I64) * l_.position(source.layout.strides[resize_.axis]));
        return select(is_inside(tap[0], position), x, 0) * l_.load(weights_, {tap[0], position});
      };
      if (taps_ > kMostUnrolled) return cast(l_.reduce(ir::Op::Sum, {taps_}, term), source.layout.dtype);
      Value sum = term({0});
      for (int64_t tap = 1; tap < taps_; ++tap) sum = sum + term({tap});
      return sum;
    });
    l_.pin(result);
    return result;
  }

 private:
  [[nodiscard]] Value is_inside(Size tap, Size position) const {
    return cast(l_.position(tap), Dtype::I32) <
           cast(l_.load(ends_, {position}) - l_.load(firsts_, {position}), Dtype::I32);
  }

  Lowering& l_;
  Resize resize_;
  int64_t taps_ = 0;
  View firsts_;
  View ends_;
  View weights_;  // By tap and position.
};

void antialiased_shape(const Operands& args, Results& results) {
  wide_resize_shape(args, results);
  require(args.size(1, 1) != 1,
          "eager's kernel is at fault for this layout");  // It repeats one row of a result so narrow.
  require(args.tensor(0).sizes[2] < 1 << 24 && args.tensor(0).sizes[3] < 1 << 24, "the axis is too long");
}

/// Whole lines blend faster than the elements of one, so the pass down the image takes the larger part of the work.
void lower_antialiased(Filter filter, const Operands& args, Lowering& l) {
  View image = l.view(0);
  const bool shrinks = l.result().sizes[2].hint() < image.layout.sizes[2].hint();
  for (const int which : {shrinks ? 0 : 1, shrinks ? 1 : 0}) {
    if (args.size(1, which) != args.tensor(0).sizes[2 + which]) image = FilterPass(args, l, filter, which)(image);
  }
  l.define([&](const Index& index) { return l.load(image, index); });
}

}  // namespace

void add_antialiasing(Table& table) {
  table.add("_upsample_bilinear2d_aa", antialiased_shape, std::bind_front(lower_antialiased, kTent));
  table.add("_upsample_bicubic2d_aa", antialiased_shape, std::bind_front(lower_antialiased, kCubic));
}

}  // namespace wick::ops
