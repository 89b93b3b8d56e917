#pragma once

namespace wick {

/// How products with frozen weights are computed. Results keep their dtypes.
enum class Precision {
  Exact,     ///< As eager computes them.
  BFloat16,  ///< Weights are rounded to bf16, and so are activations on a CPU that multiplies bf16.
  Int8,      ///< Weights and activations are quantised to 8 bits.
  Int4,      ///< Weights are quantised to 4 bits, and activations to 8.
};

}  // namespace wick
