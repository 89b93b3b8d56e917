// A product in bytes takes each panel whole, from the second cache, down all rows of the block.
#include "matrix/pass.h"

namespace wick::matrix {
namespace {

constexpr int64_t kStreamingDistance = 2048;

}  // namespace

void run_integers(const Pass& pass, const ir::WeightFormat& format, int64_t words) {
  const Target& target = pass.tiles.target;
  const int64_t column_bytes = format.column_bytes(pass.right.rows);
  const int64_t count = blocks_in(pass.rows, pass.tiles.integer_rows);
  for (int64_t column = pass.columns.first; column < pass.columns.end; column += pass.width) {
    const int64_t width = target.panel_columns(pass.right.columns - column);
    TileArguments arguments = pass.arguments_for(column, {0, format.group});
    arguments.left_bytes = words * kFloat;
    arguments.right = pass.right.data + column * column_bytes;
    // One tile fetches just ahead of itself. Several share the fetching of the next panel.
    arguments.prefetch = arguments.right + (count == 1 ? kStreamingDistance : width * column_bytes);
    arguments.prefetch_step = blocks_in(kCacheLine, count);
    const int64_t fewer = pass.rows / count;
    const int64_t taller = pass.rows % count;
    const int64_t vectors = width / target.lanes();
    if (taller > 0) repeat(pass.tiles.integer[fewer][vectors - 1], arguments, taller);
    repeat(pass.tiles.integer[fewer - 1][vectors - 1], arguments, count - taller);
  }
}

}  // namespace wick::matrix
