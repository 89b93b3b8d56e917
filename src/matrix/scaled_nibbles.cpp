// Weights of four bits, read as LibTorch packs them. The columns lie in blocks, each with its rows one after another.
// A byte of a whole block has one column in its low half, and in its high half the column half a block further on. In a
// narrower last block it has two neighbours. A weight is (nibble - 8) * scale + zero, and the scales are
// [group, column, scale and zero].
#include "matrix/pass.h"
#include "matrix/vector.h"

namespace wick::matrix {
namespace {

constexpr int64_t kNibbleSteps = 128;
constexpr int64_t kLargestNibbleBlock = 64;

class NibbleBlock {
 public:
  NibbleBlock(const Pass& pass, const ir::WeightFormat& format, int64_t column)
      : pass_(pass),
        format_(format),
        column_(column),
        width_(std::min(format.panel_columns, pass.right.columns - column)),
        nibbles_(pass.right.data + column * pass.right.rows / 2),
        scales_step_(pass.right.bytes(2 * pass.right.columns)),
        scales_(pass.right.scales + pass.right.bytes(2 * column)) {}

  /// It goes by the rows of the whole product, so that the order of a sum does not depend on its division.
  void run(int64_t all_rows, float* room) const {
    const int64_t depth = pass_.right.rows;
    const Tiles& tiles = pass_.tiles;
    const bool suits_tiles = width_ == format_.panel_columns && width_ == Tiles::kScaledVectors * tiles.target.lanes();
    if (suits_tiles && all_rows <= tiles.scaled_rows) {
      TileArguments arguments = arguments_for({0, depth});
      return repeat(tiles.scaled.at(pass_.rows), arguments, 1);
    }
    for (int64_t first = 0; first < depth; first += kNibbleSteps) {
      const Interval steps{first, std::min(first + kNibbleSteps, depth)};
      suits_tiles ? unpack_by_tile(steps, room) : unpack(steps, room);
      multiply_piece(steps, room);
    }
  }

 private:
  [[nodiscard]] TileArguments arguments_for(Interval steps) const {
    TileArguments arguments = pass_.arguments_for(column_, steps);
    arguments.right = nibbles_ + steps.first * width_ / 2;
    arguments.scales = scales_ + steps.first / format_.group * scales_step_;
    arguments.scales_step = scales_step_;
    arguments.depth = std::min(steps.count(), format_.group);
    arguments.taps = steps.count() / arguments.depth;
    return arguments;
  }

  void unpack_by_tile(Interval steps, float* weights) const {
    TileArguments arguments = arguments_for(steps);
    arguments.sums = weights;
    repeat(pass_.tiles.scaled[0], arguments, 1);
  }

  WICK_VECTORISED void unpack(Interval steps, float* weights) const {
    using Signed [[gnu::vector_size(32)]] = int32_t;
    const int64_t half = width_ / 2;
    const bool has_neighbours = width_ < format_.panel_columns;
    const Words shifts = has_neighbours ? Words{0, 4, 8, 12, 16, 20, 24, 28} : Words{0, 8, 16, 24, 0, 8, 16, 24};
    for (int64_t first = steps.first; first < steps.end; first += format_.group) {
      std::array<float, kLargestNibbleBlock * 2> both{};
      const Right scales{scales_ + first / format_.group * scales_step_, 1, 2 * width_, 0, 1, format_.coding};
      pack_panel(scales, {0, 1}, 0, scales.columns, both.data());
      for (int64_t column = 0; column < width_; column += kEight) {
        const Eight a = EIGHT_FROM(&both.at(2 * column));
        const Eight b = EIGHT_FROM(&both.at(2 * column + kEight));
        const Eight scale = __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14);
        const Eight zero = __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15);
        const int64_t low = has_neighbours ? column / 2 : column % half;
        const int64_t high = has_neighbours ? low : low + 4;
        const Words places = shifts + (!has_neighbours && column >= half ? 4U : 0U);
        for (int64_t step = first; step < std::min(first + format_.group, steps.end); ++step) {
          uint32_t x = 0;
          uint32_t y = 0;
          std::memcpy(&x, nibbles_ + step * half + low, sizeof(x));
          std::memcpy(&y, nibbles_ + step * half + high, sizeof(y));
          const Signed values = reinterpret_cast<Signed>(Words{x, x, x, x, y, y, y, y} >> places & 0xF) - 8;
          EIGHT_AT(weights + (step - steps.first) * width_ + column) =
              multiply_add(__builtin_convertvector(values, Eight), scale, zero);
        }
      }
    }
  }

  void multiply_piece(Interval steps, const float* weights) const {
    const int64_t panel = pass_.tiles.target.panel_columns();
    for (int64_t first = 0; first < width_; first += panel) {
      TileArguments arguments = pass_.arguments_for(column_ + first, steps);
      arguments.right = bytes_at(weights + first);
      arguments.right_step = width_ * kFloat;
      arguments.right_panel_step = panel * kFloat;
      if (pass_.wide_columns() == width_ && width_ > panel)
        return repeat(pass_.tiles.for_pieces().wide[pass_.rows - 1], arguments, 1);
      pass_.run_down(pass_.tiles.for_pieces(), arguments, std::min(panel, width_ - first), {});
    }
  }

  const Pass& pass_;
  const ir::WeightFormat& format_;
  int64_t column_;
  int64_t width_;
  const char* nibbles_;
  int64_t scales_step_;
  const char* scales_;
};

}  // namespace

int64_t room_for_nibbles(const ir::WeightFormat& format) { return kNibbleSteps * format.panel_columns; }

void run_scaled_nibbles(const Pass& pass, const ir::WeightFormat& format, int64_t all_rows, float* room) {
  for (int64_t column = pass.columns.first; column < pass.columns.end; column += format.panel_columns)
    NibbleBlock(pass, format, column).run(all_rows, room);
}

}  // namespace wick::matrix
