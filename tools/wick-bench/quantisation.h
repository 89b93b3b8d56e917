#pragma once

#include <functional>

namespace wick_bench {

/// A model that rounds its activations to integers turns a difference in the last bit into one of a whole step, and
/// each later layer spreads that. Relative to a tensor's largest value, its results are no more repeatable than this.
constexpr double kQuantisationNoise = 0.1;

/// Whether an eager call rounds activations so.
bool quantises_activations(const std::function<void()>& call);

}  // namespace wick_bench
