#include "matrix/packing.h"

#include <cstring>

#include "matrix/vector.h"

namespace wick::matrix {
namespace {

/// Transposes `count` elements of each of eight columns. Loading halves saves a third of the shuffles.
WICK_VECTORISED void transpose_eight(const float* source, int64_t column_step, int64_t count, float* panel,
                                     int64_t width) {
  int64_t row = 0;
  for (; row + 4 <= count; row += 4) {
    Eight pairs[4];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attributes
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const float* low = source + i * column_step + row;
      pairs[i] = __builtin_shufflevector(*reinterpret_cast<const Four*>(low),
                                         *reinterpret_cast<const Four*>(low + 4 * column_step), 0, 1, 2, 3, 4, 5, 6, 7);
    }
    const Eight a = __builtin_shufflevector(pairs[0], pairs[1], 0, 8, 1, 9, 4, 12, 5, 13);
    const Eight b = __builtin_shufflevector(pairs[0], pairs[1], 2, 10, 3, 11, 6, 14, 7, 15);
    const Eight c = __builtin_shufflevector(pairs[2], pairs[3], 0, 8, 1, 9, 4, 12, 5, 13);
    const Eight d = __builtin_shufflevector(pairs[2], pairs[3], 2, 10, 3, 11, 6, 14, 7, 15);
    float* out = panel + row * width;
    EIGHT_AT(out) = __builtin_shufflevector(a, c, 0, 1, 8, 9, 4, 5, 12, 13);
    EIGHT_AT(out + width) = __builtin_shufflevector(a, c, 2, 3, 10, 11, 6, 7, 14, 15);
    EIGHT_AT(out + 2 * width) = __builtin_shufflevector(b, d, 0, 1, 8, 9, 4, 5, 12, 13);
    EIGHT_AT(out + 3 * width) = __builtin_shufflevector(b, d, 2, 3, 10, 11, 6, 7, 14, 15);
  }
  for (; row < count; ++row) {
    for (int64_t i = 0; i < kEight; ++i) panel[row * width + i] = source[i * column_step + row];
  }
}

WICK_VECTORISED void copy_rows(const float* source, int64_t row_step, int64_t count, int64_t columns, float* panel,
                               int64_t width) {
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t i = 0; i < columns; i += kEight)
      EIGHT_AT(panel + row * width + i) = EIGHT_FROM(source + row * row_step + i);
  }
}

/// Of the axes from `first` on, or 0 if they have gaps or are out of order. An axis that only repeats adds nothing.
int64_t dense_elements(const Operand& operand, int first) {
  int64_t elements = 1;
  for (int axis = operand.sizes.size() - 1; axis >= first; --axis) {
    if (operand.sizes[axis] == 1 || operand.strides[axis] == 0) continue;
    if (operand.strides[axis] != elements) return 0;
    elements *= operand.sizes[axis];
  }
  return elements;
}

}  // namespace

Right right_of(const Product& product, int64_t batch) {
  const Operand& right = product.right;
  const int64_t offset = product.offset(right, batch);
  const int64_t dense = dense_elements(right, 0);
  return {.data = static_cast<const float*>(right.data) + offset,
          .rows = right.size(-2),
          .columns = right.size(-1),
          .row_step = right.stride(-2),
          .column_step = right.stride(-1),
          .is_packed = product.form.right.is_packed(),
          .dense_elements = dense > 0 ? dense - offset : dense_elements(right, right.sizes.size() - 2)};
}

void pack_panel(const Right& source, Interval rows, int64_t column, int64_t width, float* panel) {
  const float* start = source.data + rows.first * source.row_step + column * source.column_step;
  const int64_t columns = std::min(width, source.columns - column);
  if (columns < width) std::memset(panel, 0, rows.count() * width * kFloat);
  int64_t done = columns - columns % kEight;
  if (source.column_step == 1) {
    copy_rows(start, source.row_step, rows.count(), done, panel, width);
  } else if (source.row_step == 1) {
    for (int64_t i = 0; i < done; i += kEight) {
      transpose_eight(start + i * source.column_step, source.column_step, rows.count(), panel + i, width);
    }
  } else {
    done = 0;
  }
  for (int64_t i = done; i < columns; ++i) {
    for (int64_t row = 0; row < rows.count(); ++row) {
      panel[row * width + i] = start[row * source.row_step + i * source.column_step];
    }
  }
}

void pack_panels(const Right& source, Interval rows, Interval columns, int64_t width, float* panels) {
  // Long rows are read a few at a time, from end to end.
  const int64_t block = source.column_step == 1 && source.row_step > 4 * width ? 8 : rows.count();
  for (int64_t row = rows.first; row < rows.end; row += block) {
    for (int64_t column = columns.first; column < columns.end; column += width) {
      float* panel = panels + (column - columns.first) * rows.count();
      pack_panel(source, {row, std::min(row + block, rows.end)}, column, width, panel + (row - rows.first) * width);
    }
  }
}

Right pack(const Right& source, int64_t width, float* panels) {
  pack_panels(source, {0, source.rows}, {0, source.columns}, width, panels);
  return {.data = panels, .rows = source.rows, .columns = source.columns, .is_packed = true};
}

void pack_weights(const Operand& weights, const ir::WeightFormat& format, void* panels) {
  const Product product{{.target = weights, .left = {}, .right = weights}};
  const int64_t each = format.packed_elements(product.rows(), product.columns());
  for (int64_t batch = 0; batch < product.batches(); ++batch)
    pack(right_of(product, batch), format.panel_columns, static_cast<float*>(panels) + batch * each);
}

}  // namespace wick::matrix
