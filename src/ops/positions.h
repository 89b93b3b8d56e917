// Positions that come from a tensor. An operator declares the range that eager accepts, and clamps all the same, so
// that a kernel stays inside the tensor whatever the data.
#pragma once

#include "native/loops.h"
#include "ops/lowering.h"

namespace wick::ops {

/// What an operator touches of its first operand.
enum class Touches : uint8_t { Positions, All };

/// A reason to decline.
constexpr const char* kNarrowPositions = "some of eager's kernels refuse an index of int32";

/// For positions along an axis of the first operand.
void check_positions(const Operands& args, TensorId id, int axis, bool may_be_negative, Results& results,
                     Touches touches = Touches::Positions);

/// How many elements into the tensor a position along one axis lies.
Value offset_along(Lowering& l, const Layout& layout, int axis, Value position, bool may_be_negative = false);

/// Elements of a tensor that the data picks.
struct Landing {
  View base;      // It has an axis for each of the values', and stands still where they are picked.
  Sizes varying;  // Its sizes, with ones where the offsets do not change.
  std::function<Value(const Index&)> offset;  // From the base.
  /// If the offsets are just a tensor of i64 positions along one axis, it serves as it is.
  struct Direct {
    View positions;
    Size last;
    Size stride;
  };
  std::optional<Direct> direct{};
};

/// Declines the dtypes in which eager's rounding depends on its choice of algorithm, or that are too narrow.
void require_accumulable(Dtype dtype);
/// Combines `values`, which broadcast to the landing, with what it holds.
void accumulate(Lowering& l, native::Accumulation kind, const Landing& landing, const View& values);

}  // namespace wick::ops
