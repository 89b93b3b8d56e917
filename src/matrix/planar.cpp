// A convolution whose lanes are pixels. It suits few filters, which would leave lanes empty, and an image that would
// otherwise be transposed for this convolution alone.
#include "matrix/pass.h"

namespace wick::matrix {
namespace {

constexpr int64_t kMostPlanarDepth = 128;

}  // namespace

void list_taps(const Product& product, int64_t* offsets) {
  const auto [down, across] = *product.form.planar_window;
  const Operand& image = product.right;
  for (int64_t channel = 0; channel < image.size(-5); ++channel) {
    for (int64_t y = 0; y < down.reach(); y += down.dilation) {
      const int64_t line =
          channel * image.stride(-5) + y % down.stride * image.stride(-4) + y / down.stride * image.stride(-2);
      for (int64_t x = 0; x < across.reach(); x += across.dilation)
        *offsets++ = (line + x % across.stride * image.stride(-3) + x / across.stride) * kFloat;
    }
  }
}

void run_planar(const Pass& pass, const int64_t* offsets, int64_t depth) {
  const int64_t piece = even_block(depth, std::clamp<int64_t>(depth / 4, 32, kMostPlanarDepth), Tiles::kUnroll);
  const int64_t count = blocks_in(pass.rows, pass.tiles.target.tile.rows);
  const int64_t panels = pass.columns.count() / pass.width;
  for (int64_t first = 0; first < depth; first += piece) {
    for (int64_t tile = 0; tile < count; ++tile) {
      const Interval rows = share_of(pass.rows, tile, count);
      TileArguments arguments = pass.arguments_for(pass.columns.first, {first, std::min(first + piece, depth)});
      arguments.rows += rows.first;
      arguments.sums += rows.first * arguments.sums_step / kFloat;
      arguments.right = pass.right.data + pass.columns.first * kFloat;
      arguments.right_offsets = offsets + first;
      const auto [single, several] = pass.tiles.listed[rows.count() - 1];
      repeat(several, arguments, panels / pass.tiles.panels_for(rows.count()));
      repeat(single, arguments, panels % pass.tiles.panels_for(rows.count()));
    }
  }
}

}  // namespace wick::matrix
