// grid_sample, in images and volumes. Each point's corners and weights are worked out once, for all channels.
#include "ops/resize.h"

namespace wick::ops {
namespace {

// Numbered as LibTorch numbers them.
enum class Interpolation : uint8_t { Linear, Nearest, Cubic };
enum class Beyond : uint8_t { Zeros, Border, Reflection };

void grid_shape(int axes, const Operands& args, Results& results) {
  const Tensor& input = args.tensor(0);
  const Tensor& grid = args.tensor(1);
  require(input.rank() == axes + 2 && grid.rank() == axes + 2 && grid.sizes[0] == input.sizes[0] &&
          grid.sizes.back() == axes);
  require(input.dtype == grid.dtype && is_float(input.dtype) && !input.is_empty());
  require(!is_half(input.dtype), "it accumulates in a narrow dtype");
  require(args.size(2).fixed() >= 0 && args.size(2) <= (axes == 2 ? 2 : 1) && args.size(3).fixed() >= 0 &&
          args.size(3) <= 2);
  require(input.end_byte() - input.offset * bytes_of(input.dtype) < INT32_MAX, "the tensor is too large");
  Sizes sizes = grid.sizes;
  sizes.erase(axes + 1);
  sizes.insert(1, input.sizes[1]);
  results.add(dense(input.dtype, sizes));
}

class GridSampler {
 public:
  GridSampler(const Operands& args, Lowering& l)
      : l_(l),
        input_(l.view(0)),
        interpolation_(static_cast<Interpolation>(args.size(2).fixed())),
        beyond_(static_cast<Beyond>(args.size(3).fixed())),
        aligns_corners_(args.is_set(4)),
        points_(args.tensor(1).sizes) {
    points_.erase(points_.size() - 1);
  }

  void lower() {
    leave_odd_grids();
    const int taps = interpolation_ == Interpolation::Nearest ? 1 : (interpolation_ == Interpolation::Linear ? 2 : 4);
    const int count = taps * taps * (axes() == 3 ? taps : 1);
    std::vector<std::pair<View, View>> corners;
    for (int corner = 0; corner < count; ++corner) {
      const View offsets =
          l_.temporary(points_, [&](const Index& point) { return corner_at(point, corner, taps).offset; });
      corners.emplace_back(
          offsets, l_.temporary(points_, [&](const Index& point) { return corner_at(point, corner, taps).weight; }));
    }
    l_.define([&](Index point) {
      Index start(point.size(), 0);
      start[0] = point[0];
      start[1] = point[1];
      point.erase(1);
      Value sum = l_.constant(input_.layout.dtype, -0.0);
      for (const auto& [offsets, weights] : corners) {
        const Value offset = l_.load(offsets, point);
        const Value x = l_.load(input_, start, cast(greater(offset, 0), Dtype::I64));
        sum = fma(select(offset < 0, 0, x), l_.load(weights, point), sum);
      }
      return sum;
    });
  }

 private:
  struct Corner {
    Value offset;  // An i32, or -1 outside the image.
    Value weight;
  };

  [[nodiscard]] int axes() const { return points_.size() - 1; }
  /// The grid's first coordinate is for the last axis.
  [[nodiscard]] int axis_of(int coordinate) const { return axes() + 1 - coordinate; }
  [[nodiscard]] Value length(int coordinate) const {
    return cast(l_.position(input_.layout.sizes[axis_of(coordinate)]), input_.layout.dtype);
  }

  /// In elements. Whether eager fuses the last two steps depends on its compiler.
  [[nodiscard]] Value position(Index point, int coordinate, bool fuses = true) const {
    point.push_back(coordinate);
    const Value shifted = l_.element(1, point) + 1;
    if (aligns_corners_) return shifted * ((length(coordinate) - 1) * 0.5);
    return fuses ? fma(shifted, length(coordinate) * 0.5, -0.5) : shifted * (length(coordinate) * 0.5) - 0.5;
  }

  [[nodiscard]] Value brought_inside(Value position, int coordinate) const {
    if (beyond_ == Beyond::Zeros) return position;
    const Value last = length(coordinate) - 1;
    if (beyond_ == Beyond::Reflection) {
      const double low = aligns_corners_ ? 0 : -0.5;
      const Value period = greater(aligns_corners_ ? last : length(coordinate), 1) * 2;
      const Value distance = abs(position - low);
      const Value rest = fma(-round(distance / period, ir::Rounding::TowardZero), period, distance);
      position = lesser(rest, period - rest) + low;
    }
    return lesser(greater(position, 0), last);
  }

  [[nodiscard]] Value nearest(const Index& point, int coordinate, bool fuses = true) const {
    return round(brought_inside(position(point, coordinate, fuses), coordinate), ir::Rounding::Nearest);
  }

  /// LibTorch decides for a position that is huge or no number, and where a rounding would choose the element.
  void leave_odd_grids() const {
    l_.stop_if_any(points_, [&](const Index& point) {
      Value is_odd = l_.constant(Dtype::Bool, 0);
      for (int coordinate = 0; coordinate < axes(); ++coordinate) {
        is_odd = is_odd | !(abs(position(point, coordinate)) < 0x1p23);
        if (interpolation_ == Interpolation::Nearest)
          is_odd = is_odd | not_equal(nearest(point, coordinate), nearest(point, coordinate, false));
      }
      return is_odd;
    });
  }

  /// The place and the weight of one tap along one axis.
  [[nodiscard]] std::pair<Value, Value> tap_at(const Index& point, int coordinate, int tap) const {
    if (interpolation_ == Interpolation::Nearest)
      return {nearest(point, coordinate), l_.constant(input_.layout.dtype, 1)};
    const bool is_cubic = interpolation_ == Interpolation::Cubic;
    const Value x = is_cubic ? position(point, coordinate) : brought_inside(position(point, coordinate), coordinate);
    const Value before = round(x, ir::Rounding::Down);
    if (is_cubic) return {brought_inside(before + (tap - 1), coordinate), cubic_weights(x - before)[tap]};
    return {before + tap, tap == 0 ? 1 - (x - before) : x - before};
  }

  [[nodiscard]] Corner corner_at(const Index& point, int corner, int taps) const {
    Corner found{l_.constant(Dtype::I32, 0), l_.constant(input_.layout.dtype, 1)};
    Value is_inside = l_.constant(Dtype::Bool, 1);
    for (int coordinate = 0; coordinate < axes(); ++coordinate, corner /= taps) {
      const auto [place, weight] = tap_at(point, coordinate, corner % taps);
      is_inside = is_inside & (place >= 0) & (place < length(coordinate));
      found.offset = found.offset + cast(place, Dtype::I32) *
                                        cast(l_.position(input_.layout.strides[axis_of(coordinate)]), Dtype::I32);
      found.weight = found.weight * weight;
    }
    return {select(is_inside, found.offset, -1), found.weight};
  }

  Lowering& l_;
  View input_;
  Interpolation interpolation_;
  Beyond beyond_;
  bool aligns_corners_;
  Sizes points_;
};

}  // namespace

void add_grid_sampling(Table& table) {
  const auto lower = [](const Operands& args, Lowering& l) { GridSampler(args, l).lower(); };
  table.add("grid_sampler_2d", std::bind_front(grid_shape, 2), lower);
  table.add("grid_sampler_3d", std::bind_front(grid_shape, 3), lower);
}

}  // namespace wick::ops
