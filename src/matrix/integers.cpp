// A product in bytes takes each panel whole, from the second cache, down all rows of the block. A few rows are bound by
// memory instead, and read several panels at once.
#include "matrix/pass.h"

namespace wick::matrix {
namespace {

constexpr int64_t kStreamingDistance = 1024;

}  // namespace

void run_integers(const Pass& pass, const ir::WeightFormat& format, int64_t words) {
  const Target& target = pass.tiles.target;
  const int64_t column_bytes = format.column_bytes(pass.right.rows);
  const auto arguments_from = [&](int64_t column) {
    TileArguments arguments = pass.arguments_for(column, {0, format.group});
    arguments.left_bytes = words * kFloat;
    arguments.right = pass.right.data + column * column_bytes;
    return arguments;
  };
  int64_t column = pass.columns.first;
  if (const int64_t streams = pass.tiles.streams_for(pass.rows); streams > 1 && pass.width == target.panel_columns()) {
    const int64_t panels = pass.columns.count() / (streams * pass.width);
    TileArguments arguments = arguments_from(column);
    arguments.right_panel_step = panels * pass.width * column_bytes;
    arguments.sums_column_step = panels * pass.width * kFloat;
    repeat(pass.tiles.streaming[pass.rows - 1], arguments, panels);
    column += streams * panels * pass.width;
  }
  const int64_t count = blocks_in(pass.rows, pass.tiles.integer_rows);
  const int64_t fewer = pass.rows / count;
  const int64_t taller = pass.rows % count;
  for (; column < pass.columns.end; column += pass.width) {
    const int64_t width = target.panel_columns(pass.right.columns - column);
    TileArguments arguments = arguments_from(column);
    // One tile fetches just ahead of itself. Several share the fetching of the next panel.
    arguments.prefetch = arguments.right + (count == 1 ? kStreamingDistance : width * column_bytes);
    arguments.prefetch_step = blocks_in(kCacheLine, count);
    const int64_t vectors = width / target.lanes();
    if (taller > 0) repeat(pass.tiles.integer[fewer][vectors - 1], arguments, taller);
    repeat(pass.tiles.integer[fewer - 1][vectors - 1], arguments, count - taller);
  }
}

}  // namespace wick::matrix
