// The table that drives the operator tests and the list in docs/operators.md.
#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>
#include <vector>

#include "helpers/compare.h"

namespace wick::test {

/// What a sample may use. Those that it does not name stay undefined.
struct Operands {
  at::Tensor a;        ///< Of any dtype, sizes and layout.
  at::Tensor b;        ///< Broadcasts to `a`, and may have another dtype.
  at::Tensor c;        ///< Has the dtype and sizes of `a`.
  at::Tensor mask;     ///< Booleans that broadcast to `a`.
  at::Tensor index;    ///< A vector of distinct small positions, now and then out of range.
  at::Tensor row;      ///< A vector as long as the last axis of `a`.
  at::Tensor channel;  ///< A vector as long as axis 1 of `a`.
};

/// How close to eager's a real result must be. Other results are always exact.
enum class Match : uint8_t {
  Bits,     ///< Equal, with the same sign of zero.
  Value,    ///< Equal. Eager's own vector and scalar loops disagree on the sign of zero.
  Ulps,     ///< Each element is within a few roundings of itself.
  Formula,  ///< Each is within a few roundings of itself or of one, on operands that cannot overflow.
  // In the rest, many elements go into each, and the operands cannot overflow.
  Shares,    ///< Each is within a few dozen roundings of itself, however small it is.
  Combined,  ///< Each is within a few dozen roundings of the largest. A half is that, rounded once more.
  Staged,    ///< The same, but a half is within two of its own roundings of the largest, since eager rounds on the way.
};

struct Sample {
  std::string_view name;
  Match match;
  std::string_view text;
  Tensors (*function)(Operands&);
};

struct Family {
  std::string_view name;
  std::vector<Sample> samples;
  /// Their samples are run in f32 alone, and some hand a graph with a NaN or an infinity to the reference backend.
  bool has_products = false;
};

const std::vector<Family>& operator_families();

}  // namespace wick::test
