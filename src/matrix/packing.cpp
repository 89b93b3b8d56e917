#include "matrix/packing.h"

#include <cstring>

#include "matrix/encoding.h"
#include "matrix/vector.h"

namespace wick::matrix {
namespace {

/// Transposes `count` elements of each of eight columns. Loading halves saves a third of the shuffles.
template <Coding kCoding>
WICK_VECTORISED void transpose_eight(const char* source, int64_t column_bytes, int64_t count, float* panel,
                                     int64_t width) {
  int64_t row = 0;
  for (; row + 4 <= count; row += 4) {
    Eight pairs[4];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attributes
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const char* low = source + i * column_bytes + row * unit_bytes(kCoding);
      pairs[i] = load_halves<kCoding>(low, low + 4 * column_bytes);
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
    for (int64_t i = 0; i < kEight; ++i)
      panel[row * width + i] = load_widened<kCoding, 1>(source + i * column_bytes + row * unit_bytes(kCoding))[0];
  }
}

template <Coding kCoding>
WICK_VECTORISED void copy_panel(const char* start, const Right& source, int64_t rows, int64_t columns, int64_t width,
                                float* panel) {
  const int64_t row_bytes = source.row_step * unit_bytes(kCoding);
  const int64_t column_bytes = source.column_step * unit_bytes(kCoding);
  int64_t done = columns - columns % kEight;
  if (source.column_step == 1) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < done; i += kEight)
        EIGHT_AT(panel + row * width + i) = load_widened<kCoding>(start + row * row_bytes + i * unit_bytes(kCoding));
    }
  } else if (source.row_step == 1) {
    for (int64_t i = 0; i < done; i += kEight)
      transpose_eight<kCoding>(start + i * column_bytes, column_bytes, rows, panel + i, width);
  } else {
    done = 0;
  }
  for (int64_t i = done; i < columns; ++i) {
    for (int64_t row = 0; row < rows; ++row)
      panel[row * width + i] = load_widened<kCoding, 1>(start + row * row_bytes + i * column_bytes)[0];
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
  const Coding coding = product.form.right.coding;
  return {.data = static_cast<const char*>(right.data) + offset * unit_bytes(coding),
          .rows = right.size(-2),
          .columns = right.size(-1),
          .row_step = right.stride(-2),
          .column_step = right.stride(-1),
          .coding = coding,
          .is_packed = product.form.right.is_packed(),
          .dense_elements = dense > 0 ? dense - offset : dense_elements(right, right.sizes.size() - 2),
          .scales = product.scales ? static_cast<const char*>(product.scales->data) : nullptr};
}

void pack_panel(const Right& source, Interval rows, int64_t column, int64_t width, float* panel) {
  const char* start = source.at(rows.first, column);
  const int64_t columns = std::min(width, source.columns - column);
  if (columns < width) std::memset(panel, 0, rows.count() * width * kFloat);
  switch (source.coding) {
    case Coding::BF16: return copy_panel<Coding::BF16>(start, source, rows.count(), columns, width, panel);
    case Coding::F16: return copy_panel<Coding::F16>(start, source, rows.count(), columns, width, panel);
    case Coding::I8: return copy_panel<Coding::I8>(start, source, rows.count(), columns, width, panel);
    default: return copy_panel<Coding::F32>(start, source, rows.count(), columns, width, panel);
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
  return {.data = bytes_at(panels), .rows = source.rows, .columns = source.columns, .is_packed = true};
}

void pack_weights(const Operand& weights, Coding stored, const ir::WeightFormat& format, const Target& target,
                  char* panels, int64_t share, int64_t shares) {
  const Product product{{.target = weights, .left = {}, .right = weights, .form = {.right = {stored}}}};
  const int64_t width = format.panel_columns;
  const int64_t panel_bytes = format.column_bytes(product.rows()) * width;
  const int64_t each = blocks_in(product.columns(), width);
  const Interval own = share_of(product.batches() * each, share, shares);
  for (int64_t panel = own.first; panel < own.end;) {
    const Right source = right_of(product, panel / each);
    const int64_t column = panel % each * width;
    const int64_t count = format.coding == Coding::F32 ? std::min(own.end - panel, each - panel % each) : 1;
    char* out = panels + panel * panel_bytes;
    if (format.coding == Coding::F32) {
      pack_panels(source, {0, source.rows}, {column, column + count * width}, width, reinterpret_cast<float*>(out));
    } else {
      encode_panel(source, column, format, target, out);
    }
    panel += count;
  }
}

}  // namespace wick::matrix
