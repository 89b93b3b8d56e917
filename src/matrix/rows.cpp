#include "matrix/rows.h"

namespace wick::matrix {

Rows::Rows(const Product& product, int64_t capacity, Scratch& scratch)
    : product_(product),
      capacity_(capacity),
      table_(scratch.take<const float*>(capacity * product.taps())),
      padding_(scratch.take<float>(product.window ? product.depth() : 0)) {}

void Rows::prepare() const {
  if (product_.window) std::fill_n(padding_, product_.depth(), 0.0F);
}

void Rows::assign(int64_t batch, Interval rows) {
  const Operand& left = product_.left;
  const float* start = product_.start(left, batch);
  clear();
  if (!product_.window) {
    for (int64_t row = rows.first; row < rows.end; ++row) table_[count_++] = start + row * left.stride(-2);
    return;
  }
  const int64_t height = (*product_.window)[0].outputs(left.size(-3));
  const int64_t width = (*product_.window)[1].outputs(left.size(-2));
  for (int64_t line = rows.first / width; count_ < rows.count(); ++line) {
    const float* image = start + line / height * left.stride(-4);
    const int64_t y = line % height;
    const int64_t end = std::min(width, rows.end - line * width);
    for (int64_t x = std::max<int64_t>(0, rows.first - line * width); x < end; ++x) add_window(image, y, x);
  }
}

void Rows::add_window(const float* image, int64_t y, int64_t x) {
  const auto [down, across] = product_.window.value_or(ir::Window{});
  const Operand& left = product_.left;
  const auto height = static_cast<uint64_t>(left.size(-3));
  const auto width = static_cast<uint64_t>(left.size(-2));
  const float** entry = table_ + count_++;
  for (int64_t i = 0; i < down.taps; ++i) {
    const int64_t row = y * down.stride - down.padding + i * down.dilation;
    for (int64_t j = 0; j < across.taps; ++j, entry += capacity_) {
      const int64_t column = x * across.stride - across.padding + j * across.dilation;
      const bool is_inside = static_cast<uint64_t>(row) < height && static_cast<uint64_t>(column) < width;
      *entry = is_inside ? image + row * left.stride(-3) + column * left.stride(-2) : padding_;
    }
  }
}

x86::TileArguments Rows::arguments() const {
  return {.rows = table_,
          .rows_tap_step = capacity_ * int64_t{sizeof(float*)},
          .left_step = product_.depth() == 1 ? kFloat : product_.left.stride(-1) * kFloat,
          .taps = product_.taps()};
}

}  // namespace wick::matrix
