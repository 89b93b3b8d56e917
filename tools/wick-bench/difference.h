#pragma once

#include <limits>
#include <optional>
#include <string>

namespace c10 {
struct IValue;
}

namespace wick_bench {

/// How wick's results differ from eager's, over all that were compared.
struct Difference {
  double largest = 0;    ///< Infinite if only one side has a NaN, an infinity or a certain shape.
  double relative = 0;   ///< The largest, with each divided by the largest magnitude in eager's tensor.
  double cosine = 1;     ///< The least, between real tensors as vectors.
  std::string mismatch;  ///< The first that is beyond tolerance. Empty if the results match.
  bool has_nan = false;  ///< In eager's results, which says little for the inputs.
};

/// A tolerance that passes any integer, and any real but a NaN or an infinity that only one side has.
constexpr double kAnyNumber = std::numeric_limits<double>::max();

/// Compares tensors, numbers and containers of them. Anything but reals must be equal.
void compare(const c10::IValue& eager, const c10::IValue& wick, const std::string& name,
             std::optional<double> tolerance, Difference& difference);

}  // namespace wick_bench
