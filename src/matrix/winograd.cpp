#include "matrix/winograd.h"

#include <cmath>
#include <cstring>

#include "matrix/delivery.h"
#include "matrix/vector.h"
#include "matrix/winograd_transforms.h"

namespace wick::matrix {
namespace {

// How many times its greatest magnitude the magnitudes of a patch, or of a filter's corner, must add up to.
constexpr float kLeastSpread = 3;
constexpr int64_t kLeastChannels = 16;
constexpr int64_t kLeastPatches = 8;
// Up to this many patches are one block, and their weights are transformed piece by piece.
constexpr int64_t kMostPatches = 66;
constexpr int64_t kMostKeptBytes = 8 << 20;

bool is_even(Spread spread) { return spread.peak <= kGreatestMagnitude && spread.mass >= kLeastSpread * spread.peak; }

/// Eight filters that lie side by side in a panel. The pixels that count for a patch's mass meet a corner of each.
WICK_VECTORISED bool are_filters_even(const float* panel, int64_t channels, int64_t width) {
  EightIntegers peak{};
  Eight mass[9]{};  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attributes
  EightIntegers is_pruned{};
  for (int64_t channel = 0; channel < channels; ++channel) {
    EightIntegers any{};
#pragma GCC unroll 9
    for (int tap = 0; tap < 9; ++tap) {
      const EightIntegers magnitude =
          reinterpret_cast<EightIntegers>(EIGHT_FROM(panel + (9 * channel + tap) * width)) & INT32_MAX;
      peak = peak > magnitude ? peak : magnitude;
      mass[tap] += reinterpret_cast<Eight>(magnitude);
      any |= magnitude;
    }
    is_pruned |= any == 0;
  }
  for (int lane = 0; lane < kEight; ++lane) {
    // The mass of a patch could all lie in a channel that such a filter ignores.
    if (is_pruned[lane] != 0 && peak[lane] != 0) return false;
  }
  for (const int first : {0, 1, 3, 4}) {
    const Eight corner = mass[first] + mass[first + 1] + mass[first + 3] + mass[first + 4];
    for (int lane = 0; lane < kEight; ++lane) {
      if (!is_even({reinterpret_cast<Eight>(peak)[lane], corner[lane]})) return false;
    }
  }
  return true;
}

int64_t outputs(const Product& product, int axis) {
  return product.window.value_or(ir::Window{})[axis].outputs(product.left.size(axis - 3));
}

int64_t patches_of(const Product& product) {
  return product.left.size(-4) * blocks_in(outputs(product, 0), 2) * blocks_in(outputs(product, 1), 2);
}

}  // namespace

// With more padding, a result at the edge meets less than a corner of its filter, which is what must be even.
bool suits_winograd(const ir::Window& window) {
  return std::ranges::all_of(window, [](const ir::Slide& slide) {
    return slide.taps == 3 && slide.stride == 1 && slide.dilation == 1 && slide.padding <= 1;
  });
}

bool are_weights_even(const Right& packed, int lanes) {
  const int64_t width = panel_width(packed.columns, lanes);
  for (int64_t column = 0; column < packed.columns; column += kEight) {
    if (!are_filters_even(packed.data + (column - column % width) * packed.rows + column % width, packed.rows / 9,
                          width))
      return false;
  }
  return true;
}

bool winograd_pays(const Product& product) {
  if (!product.window || !product.is_packed || !were_found_even(product.right)) return false;
  const int64_t patches = patches_of(product);
  return product.depth() >= kLeastChannels && product.depth() % kEight == 0 && product.columns() >= kLeastChannels &&
         patches >= kLeastPatches && 5 * patches <= 2 * product.rows();
}

WinogradMethod::WinogradMethod(const Task& task, const x86::Tiles& tiles, int64_t shares, Scratch& scratch)
    : task_(task),
      product_(task.product),
      tiles_(tiles),
      height_(outputs(product_, 0)),
      width_(outputs(product_, 1)),
      panel_width_(panel_width(product_.columns(), tiles.lanes())),
      division_(product_, patches_of(product_), kMostPatches, tiles.lanes(), shares),
      keeps_weights_((division_.most_columns() < product_.columns() ? division_.most_units()
                                                                    : patches_of(product_) / shares) > kMostPatches &&
                     kPlanes * product_.depth() * division_.most_columns() * kFloat <= kMostKeptBytes),
      block_patches_(even_block(
          division_.most_units(),
          keeps_weights_
              ? std::clamp<int64_t>(caches().second / 4 / (kPlanes * product_.depth() * kFloat), 24, kMostPatches)
              : kMostPatches,
          x86::kTileRows)),
      block_columns_(std::min(division_.most_columns(), round_up(32, panel_width_))),
      piece_depth_(even_block(product_.depth(), caches().second / 4 / (kPlanes * panel_width_ * kFloat), kEight)),
      input_step_(in_odd_lines(block_patches_ * product_.depth())),
      weight_step_(in_odd_lines(piece_depth_ * panel_width_)),
      sum_step_(in_odd_lines(block_patches_ * block_columns_)),
      inputs_(scratch.take<float>(kPlanes * input_step_)),
      input_rows_(scratch.take<const float*>(block_patches_)),
      weights_(scratch.take<float>(
          kPlanes * weight_step_ *
          (keeps_weights_ ? blocks_in(product_.depth(), piece_depth_) * division_.most_columns() / panel_width_ : 1))),
      sums_(scratch.take<float>(kPlanes * sum_step_)),
      results_(scratch.take<float>(4 * block_patches_ * block_columns_)),
      padding_(scratch.take<float>(product_.depth())),
      uneven_(scratch.take<int64_t>(block_patches_)),
      uneven_rows_(product_, 4 * block_patches_, scratch),
      multiplier_(product_, product_.is_packed, tiles, scratch) {}

void WinogradMethod::run(int64_t share, Dealer& dealer) {
  uneven_rows_.prepare();
  std::fill_n(padding_, product_.depth(), 0.0F);
  for (int64_t row = 0; row < block_patches_; ++row) input_rows_[row] = inputs_ + row * product_.depth();
  division_.for_each_part(share, dealer, [&](int64_t batch, Interval patches, Interval columns) {
    batch_ = batch;
    for (int64_t first = patches.first; first < patches.end; first += block_patches_) {
      run_block({first, std::min(first + block_patches_, patches.end)}, columns);
    }
  });
}

WinogradMethod::Patch WinogradMethod::patch(int64_t number) const {
  const int64_t line = number / blocks_in(width_, 2);
  return {line / blocks_in(height_, 2), line % blocks_in(height_, 2) * 2, number % blocks_in(width_, 2) * 2};
}

void WinogradMethod::run_block(Interval patches, Interval columns) {
  const std::pair inputs(batch_, patches.first);
  if (std::exchange(inputs_held_, inputs) != inputs) transform_inputs(patches);
  const std::pair filters(batch_, columns.first);
  const bool has_weights = std::exchange(weights_held_, filters) == filters && keeps_weights_;
  const int64_t kept_per_panel =
      keeps_weights_ ? blocks_in(product_.depth(), piece_depth_) * kPlanes * weight_step_ : 0;
  float* weights = weights_;
  for (int64_t first = columns.first; first < columns.end; first += block_columns_) {
    const Interval block{first, std::min(first + block_columns_, columns.end)};
    for (int64_t column = first; column < block.end; column += panel_width_, weights += kept_per_panel) {
      multiply_panel(patches.count(), column, weights, has_weights, sums_ + (column - first));
    }
    transform_sums(sums_, sum_step_, patches.count(), block_columns_, results_,
                   results_ + 2 * block_patches_ * block_columns_);
    if (uneven_count_ > 0) redo_uneven(block);
    deliver_lines(patches, block);
  }
}

void WinogradMethod::transform_inputs(Interval patches) {
  const Operand& left = product_.left;
  const ir::Window window = product_.window.value_or(ir::Window{});
  uneven_count_ = 0;
  uneven_rows_.clear();
  for (int64_t number = 0; number < patches.count(); ++number) {
    const Patch place = patch(patches.first + number);
    const float* image = product_.start(left, batch_) + place.image * left.stride(-4);
    std::array<const float*, kPlanes> pixels{};
    for (int i = 0; i < kPlanes; ++i) {
      const int64_t y = place.y - window[0].padding + i / 4;
      const int64_t x = place.x - window[1].padding + i % 4;
      const bool is_inside = y >= 0 && y < left.size(-3) && x >= 0 && x < left.size(-2);
      pixels[i] = is_inside ? image + y * left.stride(-3) + x * left.stride(-2) : padding_;
    }
    if (is_even(transform_input(pixels, product_.depth(), inputs_ + number * product_.depth(), input_step_))) continue;
    uneven_[uneven_count_++] = number;
    for (const int line : {0, 1}) uneven_rows_.add_windows(image, place.y + line, {place.x, place.x + 2});
  }
}

void WinogradMethod::multiply_panel(int64_t count, int64_t column, float* weights, bool has_weights,
                                    float* sums) const {
  const Right right = right_of(product_, batch_);
  for (int64_t first = 0; first < product_.depth(); first += piece_depth_) {
    const int64_t depth = std::min(piece_depth_, product_.depth() - first);
    const float* piece = right.data + column * right.rows + 9 * first * panel_width_;
    if (!has_weights) transform_weights(piece, depth, panel_width_, weights, weight_step_);
    for (int64_t plane = 0; plane < kPlanes; ++plane) {
      const int64_t share = 9 * depth * panel_width_ / kPlanes;
      const Upcoming upcoming = has_weights ? Upcoming{weights + (plane + 1) * weight_step_, depth * panel_width_}
                                            : Upcoming{piece + (kPlanes + plane) * share, share};
      run_tiles(tiles_,
                {.rows = input_rows_,
                 .left_offset = (plane * input_step_ + first) * kFloat,
                 .left_step = kFloat,
                 .right = weights + plane * weight_step_,
                 .right_step = panel_width_ * kFloat,
                 .sums = sums + plane * sum_step_,
                 .sums_step = block_columns_ * kFloat,
                 .adds_to_sums = first,
                 .depth = depth},
                count, panel_width_, upcoming);
    }
    if (keeps_weights_) weights += kPlanes * weight_step_;
  }
}

void WinogradMethod::redo_uneven(Interval columns) {
  multiplier_.run(uneven_rows_, right_of(product_, batch_), columns, product_.depth(), sums_, block_columns_);
  for (int64_t number = 0; number < uneven_count_; ++number) {
    for (const int64_t line : {0, 1}) {
      std::memcpy(results_ + 2 * (line * block_patches_ + uneven_[number]) * block_columns_,
                  sums_ + (4 * number + 2 * line) * block_columns_, 2 * block_columns_ * kFloat);
    }
  }
}

void WinogradMethod::deliver_lines(Interval patches, Interval columns) const {
  for (int64_t number = 0; number < patches.count();) {
    const Patch place = patch(patches.first + number);
    const int64_t pixels = std::min(width_ - place.x, 2 * (patches.count() - number));
    for (int64_t line = 0; line < 2 && place.y + line < height_; ++line) {
      deliver(task_,
              {batch_, (place.image * height_ + place.y + line) * width_ + place.x, pixels, columns.first,
               columns.count(), results_ + 2 * (line * block_patches_ + number) * block_columns_, block_columns_});
    }
    number += blocks_in(pixels, 2);
  }
}

}  // namespace wick::matrix
