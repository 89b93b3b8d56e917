// The elementary functions, each with its reference and the error that it may make.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "pointwise_kernel.h"

namespace wick::accuracy {

/// The type in which the reference for T is computed.
template <class T>
using Wider = std::conditional_t<std::is_same_v<T, float>, double, long double>;

template <class T>
constexpr Dtype kDtypeOf = std::is_same_v<T, float> ? Dtype::F32 : Dtype::F64;

enum class Measure : uint8_t {
  Ulp,
  /// In units of |x| * epsilon / 2. Eager's gelu cancels for negative x, so it has no useful bound in ulp.
  OfInput,
};

template <class T>
struct Function {
  std::string_view name;
  Formula formula;
  Wider<T> (*reference)(Wider<T> x, Wider<T> y);
  double limit = 4;
  Measure measure = Measure::Ulp;

  /// Infinite if a NaN, an infinity or the sign of a zero is wrong.
  [[nodiscard]] double error(T x, Wider<T> exact, T result) const;
};

template <class T>
std::vector<Function<T>> functions();

template <class T>
struct Worst {
  double error = 0;
  T x = 0;
  T y = 0;

  void include(const Function<T>& function, const PointwiseKernel& kernel, std::span<const T> xs,
               std::span<const T> ys);
};

/// Pairs of inputs: any bits, moderate numbers, neighbours of 1 and of multiples of pi / 2, and far-reaching powers.
template <class T>
void fill_with_samples(std::span<T> xs, std::span<T> ys, uint64_t seed);

}  // namespace wick::accuracy
