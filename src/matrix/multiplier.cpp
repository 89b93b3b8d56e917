// A piece of a panel stays in the first cache while the tiles go down all rows, and the rows stay in the second while
// the panels go by. Meanwhile the tiles fetch the next piece, so weights that come from memory cost no waiting.
//
// A right operand that is not packed yet is read in one of these ways:
//
//   few rows,  columns contiguous:  dot tiles, where it lies;
//   few rows,  rows contiguous:     outer tiles, where it lies, and as a few long streams if it is large;
//   many rows, rows contiguous:     packed in slabs, which are a few rows of all the block's panels;
//   otherwise:                      packed one piece at a time.
#include "matrix/multiplier.h"

namespace wick::matrix {
namespace {

using x86::kTileRows;
using x86::TileArguments;

// A dot tile spreads this over its lanes and accumulators before the sum is rounded off.
constexpr int64_t kMostDotDepth = 2048;
// With few rows, memory is the limit. It is fastest when read as a few long streams, which the CPU fetches ahead.
constexpr int64_t kStreams = 8;
constexpr int64_t kLeastSlab = 16;
// With this many columns to a block, fetching its rows costs little beside multiplying them.
constexpr int64_t kLeastBlockColumns = 128;

void repeat(x86::Tile tile, TileArguments& arguments, int64_t times) {
  arguments.repeats = times;
  if (times > 0) tile(&arguments);
}

/// The most steps of the depth to take at once, so that a piece of a panel stays in the first cache.
int64_t most_depth(int lanes) {
  return std::clamp<int64_t>(caches().first * 3 / 4 / (kFloat * lanes * x86::panel_vectors(lanes)), 128, 384);
}

/// In a thin product, eager spreads each sum over dozens of accumulators. To be as accurate, the pieces must be short.
int64_t piece_depth(const Product& product, int lanes) {
  const bool is_thin = std::min(product.rows(), product.columns()) < 16;
  const int64_t terms = product.depth() * product.taps();
  const int64_t most = (is_thin ? std::clamp<int64_t>(terms / 4, 32, 128) : most_depth(lanes)) / product.taps();
  return even_block(product.depth(), most - most % x86::kTileUnroll, x86::kTileUnroll);
}

/// Room for a piece of one panel, or for a slab of many if the right operand's rows are contiguous.
int64_t piece_elements(const Product& product, int64_t depth, int lanes) {
  if (product.is_depthwise) return 0;
  const int64_t one = depth * product.taps() * panel_width(product.columns(), lanes);
  if (product.right.stride(-1) != 1 || Multiplier::reads_in_place(product.rows())) return one;
  return std::max(one, std::min(caches().second / 4 / kFloat, packed_elements(depth, product.columns(), lanes)));
}

/// How many rows of all a block's panels fit in that room, or 0 if slabs do not suit. They are for contiguous rows, of
/// which one panel alone would take a single cache line from each.
int64_t slab_depth(const Product& product, int64_t room, int lanes) {
  if (room == 0 || product.right.stride(-1) != 1 || product.taps() != 1 || Multiplier::reads_in_place(product.rows()))
    return 0;
  const int64_t columns = std::min(product.columns(), most_block_columns(product, lanes));
  const int64_t depth = room / packed_elements(1, columns, lanes);
  return depth >= std::min(product.depth(), kLeastSlab) ? depth : 0;
}

/// Memory that tiles fetch into the cache as they work.
struct Upcoming {
  const float* data = nullptr;
  int64_t elements = 0;
};

/// Runs tiles down `rows` rows of one panel.
void run_tiles(const x86::Tiles& tiles, TileArguments arguments, int64_t rows, int64_t columns, Upcoming upcoming) {
  const int lanes = tiles.lanes();
  const bool is_dense =
      arguments.left_step == kFloat && arguments.right_step == kFloat * lanes * x86::panel_vectors(lanes);
  // Constant divisors spare a division.
  const auto vectors = static_cast<int>(lanes == 16 ? blocks_in(columns, 16) : blocks_in(columns, 8));
  const int64_t count = blocks_in(rows, kTileRows);
  const int64_t rounds = count * arguments.taps * (arguments.depth / x86::kTileUnroll);
  arguments.prefetch = reinterpret_cast<const char*>(upcoming.data != nullptr ? upcoming.data : arguments.right);
  if (upcoming.data != nullptr && rounds > 0) {
    arguments.prefetch_step =
        std::min(kCacheLine, blocks_in(upcoming.elements * kFloat, rounds * x86::prefetches_per_round(lanes)));
  }
  // A last tile of one or two rows would leave the multipliers idle, so the rows are spread evenly.
  const auto fewer = static_cast<int>(rows / count);
  const int64_t taller = rows % count;
  if (taller > 0) repeat(tiles.outer(fewer + 1, vectors, is_dense), arguments, taller);
  repeat(tiles.outer(fewer, vectors, is_dense), arguments, count - taller);
}

}  // namespace

int64_t most_block_rows(const Product& product, int lanes) {
  const int64_t rows = product.is_depthwise
                           ? blocks_in(caches().first / 2 / kFloat, std::max(product.columns(), int64_t{64}))
                           : caches().second / 2 / (most_depth(lanes) * kFloat);
  return std::min(product.rows(), round_up(rows, kTileRows));
}

int64_t most_block_columns(const Product& product, int lanes) {
  return round_up(caches().first / 2 / kFloat / most_block_rows(product, lanes), kLeastBlockColumns);
}

/// One call of Multiplier::run.
class Multiplier::Pass {
 public:
  Pass(const Multiplier& owner, const Rows& rows, const Right& right, Interval columns, float* sums, int64_t step)
      : owner_(owner),
        tiles_(owner.tiles_),
        rows_(rows.count()),
        right_(right),
        columns_(columns),
        width_(panel_width(right.columns, tiles_.lanes())),
        common_(rows.arguments()) {
    common_.sums = sums;
    common_.sums_step = step * kFloat;
  }

  void run_depthwise() const {
    constexpr int64_t kPair = 2 * int64_t{x86::kDepthwiseLanes};
    for (int64_t row = 0; row < rows_; row += kTileRows) {
      const auto rows = static_cast<int>(std::min<int64_t>(kTileRows, rows_ - row));
      TileArguments arguments = common_;
      arguments.rows += row;
      arguments.left_offset = columns_.first * kFloat;
      arguments.right = right_.data + columns_.first;
      arguments.right_tap_step = right_.row_step * kFloat;
      arguments.sums += row * arguments.sums_step / kFloat;
      repeat(tiles_.depthwise(rows, 2), arguments, columns_.count() / kPair);
      repeat(tiles_.depthwise(rows, 1), arguments, columns_.count() % kPair / x86::kDepthwiseLanes);
    }
  }

  void run(int64_t depth) {
    const bool is_few = owner_.has_few_rows_ && !right_.is_packed;
    if (is_few && right_.row_step == 1 && common_.left_step == kFloat && common_.taps == 1) {
      run_dots(depth);
      return;
    }
    is_in_place_ = is_few && right_.column_step == 1;
    if (is_in_place_ && common_.taps == 1 && is_worth_streaming(depth)) stream_rows(depth);
    const int64_t most = packs_slabs() ? std::min(owner_.piece_depth_, owner_.slab_depth_) : owner_.piece_depth_;
    piece_depth_ = std::min(most, even_block(depth, most, x86::kTileUnroll));
    const int64_t pieces_in_cache = std::max<int64_t>(1, caches().second / 2 / (rows_ * piece_depth_ * kFloat));
    const int64_t slab = packs_slabs() ? piece_depth_ : piece_depth_ * pieces_in_cache;
    for (int64_t first = 0; first < depth; first += slab) run_slab({first, std::min(first + slab, depth)});
  }

 private:
  [[nodiscard]] bool packs_slabs() const { return owner_.slab_depth_ > 0; }

  [[nodiscard]] TileArguments arguments_for(int64_t column, Interval depth) const {
    TileArguments arguments = common_;
    arguments.left_offset = depth.first * arguments.left_step;
    arguments.sums += column - columns_.first;
    arguments.adds_to_sums = depth.first;
    arguments.depth = depth.count();
    return arguments;
  }

  [[nodiscard]] int64_t wide_columns() const {
    const int panels = x86::panels_for(static_cast<int>(std::min<int64_t>(rows_, kTileRows)), tiles_.lanes());
    return int64_t{panels} * x86::panel_vectors(tiles_.lanes()) * tiles_.lanes();
  }

  [[nodiscard]] bool is_worth_streaming(int64_t depth) const {
    return right_.columns >= wide_columns() && depth * right_.columns * kFloat > caches().second;
  }

  /// Takes the columns that fill whole panels out of the pass. Each stream is one part of the right operand's rows.
  void stream_rows(int64_t depth) {
    const int64_t end = columns_.end - columns_.count() % width_;
    const int64_t repeats = columns_.count() / wide_columns();
    const auto add_rows = [&](int64_t first, int64_t count, int64_t gap) {
      const auto arguments_from = [&](int64_t column) {
        TileArguments arguments = arguments_for(column, {first, first + count});
        arguments.left_step *= gap;
        arguments.right = right_.data + first * right_.row_step + column;
        arguments.right_step = gap * right_.row_step * kFloat;
        arguments.right_panel_step = width_ * kFloat;
        return arguments;
      };
      TileArguments arguments = arguments_from(columns_.first);
      repeat(tiles_.wide(static_cast<int>(rows_)), arguments, repeats);
      for (int64_t column = columns_.first + repeats * wide_columns(); column < end; column += width_)
        run_tiles(tiles_, arguments_from(column), rows_, width_, {});
    };
    const int64_t gap = depth / kStreams;
    for (int64_t first = 0; first < gap; ++first) add_rows(first, kStreams, gap);
    if (depth % kStreams != 0) add_rows(gap * kStreams, depth % kStreams, 1);
    common_.sums += end - std::exchange(columns_.first, end);
  }

  void run_slab(Interval slab) const {
    if (packs_slabs()) pack_panels(right_, slab, columns_, width_, owner_.piece_);
    const int64_t wide = wide_columns();
    for (int64_t column = columns_.first; column < columns_.end;) {
      const bool is_wide = (right_.is_packed || is_in_place_) && column + wide <= columns_.end;
      const int64_t columns = is_wide ? wide : std::min(width_, columns_.end - column);
      for (int64_t first = slab.first; first < slab.end; first += piece_depth_) {
        run_piece({column, column + columns}, {first, std::min(first + piece_depth_, slab.end)}, slab);
      }
      column += columns;
    }
  }

  void run_piece(Interval columns, Interval depth, Interval slab) const {
    TileArguments arguments = arguments_for(columns.first, depth);
    const Interval right_rows{depth.first * common_.taps, depth.end * common_.taps};
    int64_t row_step = width_;
    if (right_.is_packed) {
      arguments.right = packed_at(columns.first, depth.first);
      arguments.right_panel_step = width_ * right_.rows * kFloat;
    } else if (packs_slabs()) {
      arguments.right = owner_.piece_ + (columns.first - columns_.first) * depth.count();
    } else if (is_in_place_ && columns.count() % tiles_.lanes() == 0) {
      row_step = right_.row_step;
      arguments.right = right_.data + right_rows.first * row_step + columns.first;
      arguments.right_panel_step = width_ * kFloat;
    } else {
      pack_panel(right_, right_rows, columns.first, width_, owner_.piece_);
      arguments.right = owner_.piece_;
    }
    arguments.right_tap_step = row_step * kFloat;
    arguments.right_step = row_step * kFloat * common_.taps;
    if (columns.count() <= width_) {
      run_tiles(tiles_, arguments, rows_, columns.count(), upcoming(columns.first, depth, slab));
      return;
    }
    repeat(tiles_.wide(static_cast<int>(rows_)), arguments, 1);
  }

  [[nodiscard]] const float* packed_at(int64_t column, int64_t depth) const {
    return right_.data + column * right_.rows + depth * common_.taps * width_;
  }

  [[nodiscard]] Upcoming upcoming(int64_t column, Interval depth, Interval slab) const {
    const int64_t elements = depth.count() * common_.taps * width_;
    const bool is_last_panel = column + width_ >= right_.columns;
    if (!right_.is_packed) {
      // Weights as nn::Linear keeps them have each panel in one stretch of memory, as long as a packed one.
      const bool is_stretch = right_.row_step == 1 && right_.column_step == right_.rows;
      return is_stretch && !is_last_panel ? Upcoming{packed_at(column + width_, depth.first), elements} : Upcoming{};
    }
    if (depth.end < slab.end) return {packed_at(column, depth.end), elements};
    const bool starts_next_slab = column + width_ >= columns_.end && slab.end * common_.taps < right_.rows;
    if (starts_next_slab) return {packed_at(columns_.first, slab.end), elements};
    if (is_last_panel) return {};
    return {packed_at(column + width_, column + width_ < columns_.end ? slab.first : 0), elements};
  }

  void run_dots(int64_t depth) const {
    // With two passes over the columns, the second must still find them in the cache.
    const int64_t stretch =
        rows_ > x86::kDotRows ? blocks_in(caches().second / 4, depth * kFloat * width_) * width_ : columns_.count();
    for (int64_t column = columns_.first; column < columns_.end; column += stretch) {
      for (int64_t first = 0; first < depth; first += kMostDotDepth) {
        for (int64_t row = 0; row < rows_; row += x86::kDotRows) {
          run_dot_rows(row, {column, std::min(column + stretch, columns_.end)},
                       {first, std::min(first + kMostDotDepth, depth)});
        }
      }
    }
  }

  void run_dot_rows(int64_t row, Interval columns, Interval depth) const {
    TileArguments arguments = arguments_for(columns.first, depth);
    arguments.rows += row;
    arguments.sums += row * arguments.sums_step / kFloat;
    arguments.right = right_.data + columns.first * right_.column_step + depth.first;
    arguments.right_step = right_.column_step * kFloat;
    const int64_t gap = columns.count() / x86::kDotColumns;  // Each of a tile's columns is then a stream.
    arguments.right_panel_step = gap * arguments.right_step;
    arguments.sums_column_step = gap * kFloat;
    const auto rows = static_cast<int>(std::min<int64_t>(x86::kDotRows, rows_ - row));
    repeat(tiles_.dot(rows, x86::kDotColumns), arguments, gap);

    arguments.right += (x86::kDotColumns - 1) * gap * right_.column_step;
    arguments.sums += (x86::kDotColumns - 1) * gap;
    repeat(tiles_.dot(rows, 1), arguments, columns.count() % x86::kDotColumns);
  }

  const Multiplier& owner_;
  const x86::Tiles& tiles_;
  int64_t rows_;
  const Right& right_;
  Interval columns_;
  int64_t width_;
  TileArguments common_;
  bool is_in_place_ = false;
  int64_t piece_depth_ = 0;
};

Multiplier::Multiplier(const Product& product, bool gets_panels, const x86::Tiles& tiles, Scratch& scratch)
    : tiles_(tiles),
      has_few_rows_(reads_in_place(product.rows())),
      piece_depth_(piece_depth(product, tiles.lanes())),
      piece_elements_(gets_panels ? 0 : piece_elements(product, piece_depth_, tiles.lanes())),
      piece_(scratch.take<float>(piece_elements_)),
      slab_depth_(slab_depth(product, piece_elements_, tiles.lanes())),
      is_depthwise_(product.is_depthwise) {}

void Multiplier::run(const Rows& rows, const Right& right, Interval columns, int64_t depth, float* sums, int64_t step) {
  Pass pass(*this, rows, right, columns, sums, step);
  is_depthwise_ ? pass.run_depthwise() : pass.run(depth);
}

}  // namespace wick::matrix
