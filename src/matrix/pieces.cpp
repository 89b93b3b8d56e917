// A piece of a panel stays in the first cache while the tiles go down all rows, and the rows stay in the second while
// the panels go by. Meanwhile the tiles fetch the next piece, so weights that come from memory cost no waiting.
#include "matrix/pass.h"

namespace wick::matrix {
namespace {

// With this many rows, widening a narrow panel once costs less than widening it in every tile.
constexpr int64_t kRowsThatRepayWidening = 24;

class PieceWalk : Pass {
 public:
  PieceWalk(const Pass& pass, Pieces pieces, bool is_in_place)
      : Pass(pass), pieces_(pieces), is_in_place_(is_in_place) {}

  void run(int64_t depth) {
    const int64_t most = packs_slabs() ? std::min(pieces_.depth, pieces_.slab_depth) : pieces_.depth;
    pieces_.depth = std::min(most, even_block(depth, most, Tiles::kUnroll));
    const int64_t in_cache = std::max<int64_t>(1, tiles.target.caches.second / 2 / (rows * pieces_.depth * kFloat));
    const int64_t slab = packs_slabs() ? pieces_.depth : pieces_.depth * in_cache;
    for (int64_t first = 0; first < depth; first += slab) run_slab({first, std::min(first + slab, depth)});
  }

 private:
  [[nodiscard]] bool packs_slabs() const { return pieces_.slab_depth > 0; }

  void run_slab(Interval slab) const {
    if (packs_slabs()) pack_panels(right, slab, columns, width, pieces_.room);
    const int64_t wide = wide_columns();
    for (int64_t column = columns.first; column < columns.end;) {
      const bool is_wide = (right.is_packed || is_in_place_) && column + wide <= columns.end;
      const int64_t count = is_wide ? wide : std::min(width, columns.end - column);
      for (int64_t first = slab.first; first < slab.end; first += pieces_.depth)
        run_piece({column, column + count}, {first, std::min(first + pieces_.depth, slab.end)}, slab);
      column += count;
    }
  }

  void run_piece(Interval across, Interval depth, Interval slab) const {
    TileArguments arguments = arguments_for(across.first, depth);
    const Interval right_rows{depth.first * common.taps, depth.end * common.taps};
    int64_t row_bytes = width * kFloat;
    const Tiles* used = &tiles.for_pieces();
    arguments.right = bytes_at(pieces_.room);
    if (right.is_packed && right.is_narrow() && rows >= kRowsThatRepayWidening && across.count() <= width) {
      const Right piece{packed_at(across.first, depth.first), right_rows.count(), width, width, 1, right.coding};
      pack_panel(piece, {0, piece.rows}, 0, width, pieces_.room);
    } else if (right.is_packed) {
      used = &tiles;
      row_bytes = right.bytes(width);
      arguments.right = packed_at(across.first, depth.first);
      arguments.right_panel_step = row_bytes * right.rows;
    } else if (packs_slabs()) {
      arguments.right += (across.first - columns.first) * depth.count() * kFloat;
    } else if (is_in_place_ && has_room_for_vectors(right, right_rows.end, across.end, tiles.target.lanes())) {
      used = &tiles;
      row_bytes = right.bytes(right.row_step);
      arguments.right = right.at(right_rows.first, across.first);
      arguments.right_panel_step = right.bytes(width);
    } else {
      pack_panel(right, right_rows, across.first, width, pieces_.room);
    }
    arguments.right_tap_step = row_bytes;
    arguments.right_step = row_bytes * common.taps;
    if (across.count() <= width) {
      run_down(*used, arguments, across.count(), upcoming(across.first, depth, slab));
    } else {
      repeat(used->wide[rows - 1], arguments, 1);
    }
  }

  [[nodiscard]] const char* packed_at(int64_t column, int64_t depth) const {
    return right.data + right.bytes(column * right.rows + depth * common.taps * width);
  }

  [[nodiscard]] Upcoming upcoming(int64_t column, Interval depth, Interval slab) const {
    const int64_t bytes = right.bytes(depth.count() * common.taps * width);
    const bool is_last_panel = column + width >= right.columns;
    if (!right.is_packed) {
      // Weights as nn::Linear keeps them have each panel in one stretch of memory, as long as a packed one.
      const bool is_stretch = right.row_step == 1 && right.column_step == right.rows;
      return is_stretch && !is_last_panel ? Upcoming{packed_at(column + width, depth.first), bytes} : Upcoming{};
    }
    if (depth.end < slab.end) return {packed_at(column, depth.end), bytes};
    const bool starts_next_slab = column + width >= columns.end && slab.end * common.taps < right.rows;
    if (starts_next_slab) return {packed_at(columns.first, slab.end), bytes};
    if (is_last_panel) return {};
    return {packed_at(column + width, column + width < columns.end ? slab.first : 0), bytes};
  }

  Pieces pieces_;
  bool is_in_place_;
};

}  // namespace

void Pass::run_down(const Tiles& used, TileArguments arguments, int64_t panel_columns, Upcoming upcoming) const {
  const Target& target = tiles.target;
  const bool is_dense =
      arguments.left_step == kFloat && arguments.right_step == unit_bytes(used.coding) * target.panel_columns();
  const int64_t vectors = blocks_in(panel_columns, target.lanes());
  if (is_whole_tile && rows * vectors <= Tiles::kMostDeepSums) {
    arguments.prefetch = arguments.right;
    return repeat(used.deep[rows - 1][vectors - 1], arguments, 1);
  }
  const int64_t count = blocks_in(rows, target.tile.rows);
  const int64_t rounds = count * arguments.taps * (arguments.depth / Tiles::kUnroll);
  arguments.prefetch = upcoming.data != nullptr ? upcoming.data : arguments.right;
  if (upcoming.data != nullptr && rounds > 0) {
    arguments.prefetch_step = std::min(kCacheLine, blocks_in(upcoming.bytes, rounds * used.prefetches_per_round()));
  }
  // A last tile of one or two rows would leave the multipliers idle, so the rows are spread evenly.
  const int64_t fewer = rows / count;
  const int64_t taller = rows % count;
  const auto tile_of = [&](int64_t height) { return used.outer[height - 1][vectors - 1][is_dense ? 1 : 0]; };
  if (taller > 0) repeat(tile_of(fewer + 1), arguments, taller);
  repeat(tile_of(fewer), arguments, count - taller);
}

void run_pieces(const Pass& pass, Pieces pieces, int64_t depth, bool is_in_place) {
  PieceWalk(pass, pieces, is_in_place).run(depth);
}

}  // namespace wick::matrix
