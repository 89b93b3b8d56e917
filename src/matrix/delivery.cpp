#include "matrix/delivery.h"

#include <bit>
#include <cstring>

#include "matrix/blocking.h"
#include "matrix/vector.h"

namespace wick::matrix {
namespace {

float* in_target(const Product& product, const Block& block) {
  return product.start<float>(product.target, block.batch) + block.first_row * product.target.stride(-2) +
         block.first_column;
}

// Eager's attention adds before it divides, so it may overflow where the result itself does not.
constexpr float kHeadroom = 0x1p24F;

/// Zero times anything finite is zero, and NaN otherwise.
WICK_VECTORISED bool are_finite(const Block& block, int64_t rows) {
  Eight zeros{};
  float zero = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const float* sums = block.sums + row * block.step;
    Eight in_row{};
    int64_t column = 0;
    for (; column + kEight <= block.columns; column += kEight) in_row += EIGHT_FROM(sums + column) * kHeadroom * 0.0F;
    for (; column < block.columns; ++column) zero += sums[column] * kHeadroom * 0.0F;
    zeros += in_row;
  }
  for (int lane = 0; lane < kEight; ++lane) zero += zeros[lane];
  return zero == 0;
}

}  // namespace

// Each row is two stretches of a fixed length, which may overlap, or else is long enough to repay a call.
void copy_sums(const Block& block, float* target, int64_t target_step) {
  const auto in_stretches = [&]<int64_t kLength>() {
    const int64_t second = block.columns - kLength;
    for (int64_t row = 0; row < block.rows; ++row) {
      std::memcpy(target + row * target_step, block.sums + row * block.step, kLength * kFloat);
      std::memcpy(target + row * target_step + second, block.sums + row * block.step + second, kLength * kFloat);
    }
  };
  switch (std::bit_floor(static_cast<uint64_t>(block.columns))) {
    case 1: return in_stretches.operator()<1>();
    case 2: return in_stretches.operator()<2>();
    case 4: return in_stretches.operator()<4>();
    case 8: return in_stretches.operator()<8>();
    default:
      for (int64_t row = 0; row < block.rows; ++row)
        std::memcpy(target + row * target_step, block.sums + row * block.step, block.columns * kFloat);
  }
}

Block place_block(const Task& task, Block block, int lanes) {
  if (is_direct(task, block.columns, lanes)) {
    block.sums = in_target(task.product, block);
    block.step = task.product.target.stride(-2);
  }
  return block;
}

void deliver(const Task& task, const Block& block) {
  const int64_t examined = std::min(block.rows, task.product.form.finite_rows - block.first_row);
  if (examined > 0 && !are_finite(block, examined)) task.has_failed.store(true, std::memory_order_relaxed);
  if (task.epilogue) {
    (*task.epilogue)(block);
    return;
  }
  float* target = in_target(task.product, block);
  if (target != block.sums) copy_sums(block, target, task.product.target.stride(-2));
}

}  // namespace wick::matrix
