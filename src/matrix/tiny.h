// Batches of products so small that planning the blocks of each would take longer than its arithmetic.
#pragma once

#include "matrix/blocking.h"
#include "matrix/product.h"

namespace wick::matrix {

bool is_tiny(const Task& task);
void multiply_tiny(const Product& product, Interval batches);

}  // namespace wick::matrix
