// With few rows, memory is the limit. It is fastest when read where it lies, as a few long streams that the CPU fetches
// ahead.
#include <utility>

#include "matrix/pass.h"

namespace wick::matrix {
namespace {

// A dot tile spreads this over its lanes and accumulators before the sum is rounded off.
constexpr int64_t kMostDotDepth = 2048;
constexpr int64_t kStreams = 8;

void run_dot_rows(const Pass& pass, int64_t row, Interval columns, Interval depth) {
  const Right& right = pass.right;
  TileArguments arguments = pass.arguments_for(columns.first, depth);
  arguments.rows += row;
  arguments.sums += row * arguments.sums_step / kFloat;
  arguments.right = right.at(depth.first, columns.first);
  arguments.right_step = right.bytes(right.column_step);
  const int64_t gap = columns.count() / Tiles::kDotColumns;  // Each of a tile's columns is then a stream.
  arguments.right_panel_step = gap * arguments.right_step;
  arguments.sums_repeat_step = pass.sums_across * kFloat;
  arguments.sums_column_step = gap * arguments.sums_repeat_step;
  const auto [single, several] = pass.tiles.dot[std::min<int64_t>(Tiles::kDotRows, pass.rows - row) - 1];
  repeat(several, arguments, gap);

  arguments.right += (Tiles::kDotColumns - 1) * arguments.right_panel_step;
  arguments.sums += (Tiles::kDotColumns - 1) * gap * pass.sums_across;
  repeat(single, arguments, columns.count() % Tiles::kDotColumns);
}

}  // namespace

void run_dots(const Pass& pass, int64_t depth) {
  // With two passes over the columns, the second must still find them in the cache.
  const int64_t stretch = pass.rows > Tiles::kDotRows
                              ? blocks_in(pass.tiles.target.caches.second / 4, depth * kFloat * pass.width) * pass.width
                              : pass.columns.count();
  for (int64_t column = pass.columns.first; column < pass.columns.end; column += stretch) {
    for (int64_t first = 0; first < depth; first += kMostDotDepth) {
      for (int64_t row = 0; row < pass.rows; row += Tiles::kDotRows) {
        run_dot_rows(pass, row, {column, std::min(column + stretch, pass.columns.end)},
                     {first, std::min(first + kMostDotDepth, depth)});
      }
    }
  }
}

void run_dots_down(const Pass& pass, int64_t depth, float* room) {
  Right turned{pass.right.data,        pass.right.columns,  depth,
               pass.right.column_step, pass.right.row_step, pass.right.coding};
  if (turned.column_step != 1 || turned.is_narrow()) {
    pack_panel(turned, {0, turned.rows}, 0, depth, room);
    turned = {bytes_at(room), turned.rows, depth, depth, 1};
  }
  std::array<const float*, Tiles::kMostRows> columns{};
  for (int64_t column = 0; column < turned.rows; ++column)
    columns.at(column) = reinterpret_cast<const float*>(turned.at(column, 0));
  const float* const* rows = pass.common.rows;
  const Right left{bytes_at(rows[0]), depth, pass.rows, 1, pass.rows > 1 ? rows[1] - rows[0] : 0};
  const TileArguments common{
      .rows = columns.data(), .left_step = kFloat, .sums = pass.common.sums, .sums_step = kFloat};
  run_dots({pass.tiles.for_pieces(),
            turned.rows,
            left,
            {0, pass.rows},
            pass.width,
            common,
            false,
            pass.common.sums_step / kFloat},
           depth);
}

// Each stream is one part of the right operand's rows.
void stream_rows(Pass& pass, int64_t depth) {
  const Right& right = pass.right;
  const int64_t end = pass.columns.end - pass.columns.count() % pass.width;
  const int64_t wide = pass.wide_columns();
  const int64_t repeats = pass.columns.count() / wide;
  const auto add_rows = [&](int64_t first, int64_t count, int64_t gap) {
    const auto arguments_from = [&](int64_t column) {
      TileArguments arguments = pass.arguments_for(column, {first, first + count});
      arguments.left_step *= gap;
      arguments.right = right.at(first, column);
      arguments.right_step = right.bytes(gap * right.row_step);
      arguments.right_panel_step = right.bytes(pass.width);
      return arguments;
    };
    TileArguments arguments = arguments_from(pass.columns.first);
    repeat(pass.tiles.wide[pass.rows - 1], arguments, repeats);
    for (int64_t column = pass.columns.first + repeats * wide; column < end; column += pass.width)
      pass.run_down(pass.tiles, arguments_from(column), pass.width, {});
  };
  const int64_t gap = depth / kStreams;
  for (int64_t first = 0; first < gap; ++first) add_rows(first, kStreams, gap);
  if (depth % kStreams != 0) add_rows(gap * kStreams, depth % kStreams, 1);
  pass.common.sums += end - std::exchange(pass.columns.first, end);
}

}  // namespace wick::matrix
