#include "matrix/tiny.h"

#include "matrix/delivery.h"
#include "matrix/packing.h"

namespace wick::matrix {
namespace {

constexpr int64_t kMostTinyRows = 24;
constexpr int64_t kMostTinyDepth = 32;
constexpr int64_t kWidestPanel = 64;

}  // namespace

bool is_tiny(const Task& task) {
  const Product& product = task.product;
  const ir::ProductForm& form = product.form;
  return product.batch_axes() > 0 && !task.epilogue && !form.window && !form.planar_window && form.finite_rows == 0 &&
         !form.right.is_packed() && product.rows() <= kMostTinyRows && product.depth() <= kMostTinyDepth &&
         product.columns() <= product.tiles->target.panel_columns();
}

void multiply_tiny(const Product& product, Interval batches) {
  const Tiles& tiles = product.tiles->for_pieces();
  const int lanes = tiles.target.lanes();
  const int64_t rows = product.rows();
  const int64_t depth = product.depth();
  const int64_t width = round_up(product.columns(), lanes);
  const int64_t vectors = width / lanes;
  alignas(kCacheLine) std::array<float, kMostTinyDepth * kWidestPanel> panel;
  alignas(kCacheLine) std::array<float, kMostTinyRows * kWidestPanel> sums;
  std::array<const float*, kMostTinyRows> table{};
  const Block block{0, 0, rows, 0, product.columns(), sums.data(), width};
  TileArguments arguments{.left_step = product.left.stride(-1) * kFloat, .sums_step = width * kFloat, .depth = depth};
  for (int64_t batch = batches.first; batch < batches.end; ++batch) {
    const float* left = product.start<float>(product.left, batch);
    for (int64_t row = 0; row < rows; ++row) table[row] = left + row * product.left.stride(-2);
    const Right right = right_of(product, batch);
    const bool is_in_place =
        !right.is_narrow() && right.column_step == 1 && has_room_for_vectors(right, depth, right.columns, lanes);
    if (!is_in_place) pack_panel(right, {0, depth}, 0, width, panel.data());
    arguments.right = is_in_place ? right.data : bytes_at(panel.data());
    arguments.right_step = (is_in_place ? right.row_step : width) * kFloat;
    arguments.rows = table.data();
    arguments.sums = sums.data();
    arguments.prefetch = bytes_at(sums.data());
    for (int64_t rest = rows; rest > 0; rest -= tiles.target.tile.rows) {
      arguments.repeats = 1;
      tiles.outer[std::min<int64_t>(rest, tiles.target.tile.rows) - 1][vectors - 1][0](&arguments);
    }
    copy_sums(block, product.start<float>(product.target, batch), product.target.stride(-2));
  }
}

}  // namespace wick::matrix
