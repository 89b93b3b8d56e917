// Winograd's F(2x2, 3x3): a patch of 2x2 results from 16 multiplications for each channel, where there were 36.
//
// Its rounding error follows the greatest input and the greatest weight that a result sees, even where those two never
// meet in the true sum. That is within the promise for a sum only if both are evenly spread. So weights are examined
// when they are packed and inputs patch by patch, and whatever fails is computed directly. So is anything not finite.
#pragma once

#include "matrix/division.h"
#include "matrix/multiplier.h"

namespace wick::matrix {

bool suits_winograd(const ir::Window& window);
bool are_weights_even(const Right& packed, int lanes);
bool winograd_pays(const Product& product);

/// One thread's part of a convolution.
class WinogradMethod {
 public:
  WinogradMethod(const Task& task, const x86::Tiles& tiles, int64_t shares, Scratch& scratch);

  void run(int64_t share, Dealer& dealer);

 private:
  struct Patch {
    int64_t image;
    int64_t y;  // Of its first result.
    int64_t x;
  };

  [[nodiscard]] Patch patch(int64_t number) const;
  void run_block(Interval patches, Interval columns);
  void transform_inputs(Interval patches);
  void multiply_panel(int64_t count, int64_t column, float* weights, bool has_weights, float* sums) const;
  void redo_uneven(Interval columns);
  void deliver_lines(Interval patches, Interval columns) const;

  const Task& task_;
  const Product& product_;
  const x86::Tiles& tiles_;
  int64_t height_;  // Of the result.
  int64_t width_;
  int64_t panel_width_;
  Division division_;
  bool keeps_weights_;  // Transformed, from one block of patches to the next.
  int64_t block_patches_;
  int64_t block_columns_;
  int64_t piece_depth_;
  // From one of the 16 transformed planes to the next.
  int64_t input_step_;
  int64_t weight_step_;
  int64_t sum_step_;

  float* inputs_;
  const float** input_rows_;
  float* weights_;
  float* sums_;
  float* results_;  // The upper lines of all patches, and then the lower.
  float* padding_;

  int64_t* uneven_;
  int64_t uneven_count_ = 0;
  Rows uneven_rows_;
  Multiplier multiplier_;
  int64_t batch_ = 0;
  // The batch and the first patch or column of what is transformed already.
  std::pair<int64_t, int64_t> inputs_held_{-1, -1};
  std::pair<int64_t, int64_t> weights_held_{-1, -1};
};

}  // namespace wick::matrix
