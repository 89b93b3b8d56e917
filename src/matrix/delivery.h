// Where a product's sums go.
#pragma once

#include "matrix/product.h"

namespace wick::matrix {

/// Whether tiles can write this many columns to the target itself.
inline bool is_direct(const Task& task, int64_t columns, int lanes) { return !task.epilogue && columns % lanes == 0; }
/// The block as it is, or with its sums in the target if it is direct.
Block place_block(const Task& task, Block block, int lanes);
void copy_sums(const Block& block, float* target, int64_t target_step);
/// Hands finished sums to the epilogue, or else sees that they are in the target.
void deliver(const Task& task, const Block& block);

}  // namespace wick::matrix
