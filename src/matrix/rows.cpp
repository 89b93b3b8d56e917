#include "matrix/rows.h"

#include "matrix/packing.h"

namespace wick::matrix {

namespace {

/// A tile would take a cache line for each step of such rows, and all those lines may fall in one set.
int64_t step_of_copy(const Product& product, const Target& target) {
  const Operand& left = product.left;
  const bool is_far_apart =
      !product.form.window && left.stride(-2) == 1 && left.stride(-1) * product.depth() * kFloat > target.caches.first;
  const bool is_reused = product.rows() > target.tile.rows && product.columns() > 32;
  const bool is_short = product.depth() <= 1 << 14;
  return is_far_apart && left.stride(-1) > 1 && is_reused && is_short ? in_odd_lines(product.depth()) : 0;
}

}  // namespace

Rows::Rows(const Product& product, int64_t capacity, const Target& target, Scratch& scratch)
    : product_(product),
      capacity_(capacity),
      table_(scratch.take<const float*>(capacity * product.form.taps())),
      padding_(scratch.take<float>(product.form.window ? product.depth() : 0)),
      copy_step_(step_of_copy(product, target)),
      copy_(scratch.take<float>(capacity * copy_step_)) {}

void Rows::prepare() const {
  if (product_.form.window) std::fill_n(padding_, product_.depth(), 0.0F);
}

void Rows::assign(Interval batches, Interval rows) {
  count_ = 0;
  for (int64_t batch = batches.first; batch < batches.end; ++batch)
    add(product_.start<float>(product_.left, batch), rows);
}

void Rows::add(const float* start, Interval rows) {
  const Operand& left = product_.left;
  const int64_t end = count_ + rows.count();
  if (copy_step_ > 0) {
    pack_panel({bytes_at(start), product_.rows(), product_.depth(), 1, left.stride(-1)}, rows, 0, copy_step_,
               copy_ + count_ * copy_step_);
    for (; count_ < end; ++count_) table_[count_] = copy_ + count_ * copy_step_;
    return;
  }
  if (!product_.form.window) {
    for (int64_t row = rows.first; row < rows.end; ++row) table_[count_++] = start + row * left.stride(-2);
    return;
  }
  const int64_t height = (*product_.form.window)[0].outputs(left.size(-3));
  const int64_t width = (*product_.form.window)[1].outputs(left.size(-2));
  for (int64_t line = rows.first / width; count_ < end; ++line) {
    const float* image = start + line / height * left.stride(-4);
    add_windows(image, line % height,
                {std::max<int64_t>(0, rows.first - line * width), std::min(width, rows.end - line * width)});
  }
}

void Rows::add_windows(const float* image, int64_t y, Interval xs) {
  const auto [down, across] = *product_.form.window;
  const Operand& left = product_.left;
  const int64_t pixel_step = left.stride(-2);
  const int64_t count = xs.count();
  const float** entries = table_ + std::exchange(count_, count_ + count);
  for (int64_t i = 0; i < down.taps; ++i) {
    const int64_t row = y * down.stride - down.padding + i * down.dilation;
    const int64_t width = row >= 0 && row < left.size(-3) ? left.size(-2) : 0;
    for (int64_t j = 0; j < across.taps; ++j, entries += capacity_) {
      const int64_t first = xs.first * across.stride - across.padding + j * across.dilation;
      Interval inside{0, count};
      while (inside.count() > 0 && first + (inside.end - 1) * across.stride >= width) entries[--inside.end] = padding_;
      while (inside.count() > 0 && first + inside.first * across.stride < 0) entries[inside.first++] = padding_;
      const int64_t start = row * left.stride(-3) + first * pixel_step;
      for (int64_t x = inside.first; x < inside.end; ++x) entries[x] = image + (start + x * across.stride * pixel_step);
    }
  }
}

TileArguments Rows::arguments() const {
  return {.rows = table_,
          .rows_tap_step = capacity_ * int64_t{sizeof(float*)},
          .left_step = product_.depth() == 1 || copy_step_ > 0 ? kFloat : product_.left.stride(-1) * kFloat,
          .taps = product_.form.taps()};
}

}  // namespace wick::matrix
