// A tile reads the right operand in panels: stretches of a few vectors' columns, with their rows one after another.
#pragma once

#include "matrix/blocking.h"
#include "matrix/product.h"

namespace wick::matrix {

/// One batch of a right operand.
struct Right {
  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_step = 0;
  int64_t column_step = 0;
  bool is_packed = false;  // Then the steps mean nothing.
};

Right right_of(const Product& product, int64_t batch);

constexpr int64_t panel_width(int64_t columns, int lanes) {
  return std::min<int64_t>(round_up(columns, lanes), int64_t{x86::panel_vectors(lanes)} * lanes);
}
/// The last panel is filled up with zeros.
constexpr int64_t packed_elements(int64_t rows, int64_t columns, int lanes) {
  return rows * round_up(columns, panel_width(columns, lanes));
}

/// Copies some rows of the panel that begins at `column`.
void pack_panel(const Right& source, Interval rows, int64_t column, int64_t width, float* panel);
/// The same for each panel of some columns, one after another.
void pack_panels(const Right& source, Interval rows, Interval columns, int64_t width, float* panels);
/// Copies all panels, and describes the copy.
Right pack(const Right& source, int lanes, float* panels);
/// The same for each batch of `weights`, which are [batch..., rows, columns].
void pack_weights(const Operand& weights, int lanes, float* panels);

}  // namespace wick::matrix
