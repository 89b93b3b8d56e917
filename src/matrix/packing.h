// Puts a right operand into the panels that tiles read. See ir::WeightFormat.
#pragma once

#include "matrix/blocking.h"
#include "matrix/product.h"

namespace wick::matrix {

inline const char* bytes_at(const float* values) { return reinterpret_cast<const char*>(values); }

/// One batch of a right operand.
struct Right {
  [[nodiscard]] bool is_narrow() const { return unit_bytes(coding) < kFloat; }
  [[nodiscard]] int64_t bytes(int64_t elements) const { return elements * unit_bytes(coding); }
  [[nodiscard]] const char* at(int64_t row, int64_t column) const {
    return data + bytes(row * row_step + column * column_step);
  }

  const char* data;
  int64_t rows;
  int64_t columns;
  int64_t row_step = 0;
  int64_t column_step = 0;
  Coding coding = Coding::F32;  // Words are moved as f32 is.
  bool is_packed = false;       // Then the steps mean nothing.
  /// So many elements from `data` on have no gaps. A vector may then reach from the end of one row into the next.
  int64_t dense_elements = 0;
  const char* scales = nullptr;
};

/// Whether whole vectors can be loaded up to this column, in all rows before this one.
inline bool has_room_for_vectors(const Right& right, int64_t end_row, int64_t end_column, int lanes) {
  return end_column % lanes == 0 ||
         (end_row - 1) * right.row_step + round_up(end_column, lanes) <= right.dense_elements;
}

Right right_of(const Product& product, int64_t batch);

inline int64_t packed_elements(int64_t rows, int64_t columns, const Target& target) {
  return rows * round_up(columns, target.panel_columns(columns));
}

/// Copies some rows of the panel that begins at `column`, and widens them.
void pack_panel(const Right& source, Interval rows, int64_t column, int64_t width, float* panel);
/// The same for each panel of some columns, one after another.
void pack_panels(const Right& source, Interval rows, Interval columns, int64_t width, float* panels);
/// Copies all panels, and describes the copy.
Right pack(const Right& source, int64_t width, float* panels);
/// Puts each batch of `weights`, which are [batch..., rows, columns], into a format. One share takes some of the
/// panels.
void pack_weights(const Operand& weights, Coding stored, const ir::WeightFormat& format, const Target& target,
                  char* panels, int64_t share = 0, int64_t shares = 1);

}  // namespace wick::matrix
