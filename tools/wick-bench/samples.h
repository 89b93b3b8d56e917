#pragma once

#include <ATen/core/ivalue.h>

#include <string>
#include <vector>

#include "input_spec.h"

namespace wick_bench {

/// The arguments of one call.
using Sample = std::vector<c10::IValue>;

/// The first has the least of every size, the second the greatest, and the rest sizes at random. If nothing is left
/// to chance there is only one.
std::vector<Sample> draw_samples(const Inputs& inputs, int count, uint64_t seed);

/// A copy that the model may write to.
Sample copy_of(const Sample& sample);

/// Such as "i64[2,16], 0.5".
std::string describe(const Sample& sample);

}  // namespace wick_bench
