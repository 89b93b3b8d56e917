#include "functions.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "ir/math.h"

namespace wick::accuracy {
namespace {

constexpr double kWrong = std::numeric_limits<double>::infinity();

template <class T>
using Bits = std::conditional_t<std::is_same_v<T, float>, uint32_t, uint64_t>;

Formula of_x(ir::Value (*function)(ir::Value)) {
  return [function](ir::Value x, ir::Value /*y*/) { return function(x); };
}

template <class W>
W logistic(W x) {
  return 1 / (1 + std::exp(-x));
}

template <class W>
W exact_gelu(W x, W /*y*/) {
  return x * std::erfc(-x / std::numbers::sqrt2_v<W>) / 2;
}

template <class W>
W exact_gelu_tanh(W x, W /*y*/) {
  return x * logistic(2 * std::numbers::sqrt2_v<W> * std::numbers::inv_sqrtpi_v<W> * (x + W{0.044715} * x * x * x));
}

/// By Newton's method, which from zero never overshoots.
double exact_erfinv(double x, double /*y*/) {
  if (!(std::abs(x) < 1)) return std::abs(x) == 1 ? x * kWrong : std::numeric_limits<double>::quiet_NaN();
  double root = 0;
  double step = 1;
  while (step > root * 1e-12) {
    const double miss = root < 1 ? std::abs(x) - std::erf(root) : std::erfc(root) - (1 - std::abs(x));
    step = miss * std::exp(root * root) / (2 * std::numbers::inv_sqrtpi);
    root += step;
  }
  return std::copysign(root, x);
}

/// The gap between the numbers of type T around `value`.
template <class T>
Wider<T> ulp_at(Wider<T> value) {
  using Limits = std::numeric_limits<T>;
  const Wider<T> normal = std::max<Wider<T>>(std::abs(value), Limits::min());
  // The exponent field of infinity is all ones. This is far quicker than ilogb, and runs 2^32 times.
  const auto binade = std::bit_cast<Bits<T>>(static_cast<T>(normal)) & std::bit_cast<Bits<T>>(Limits::infinity());
  const Wider<T> start = std::bit_cast<T>(binade);
  return (start > normal ? start / 2 : start) * Limits::epsilon();
}

template <class T>
std::pair<T, T> sample(std::mt19937_64& random) {
  using Limits = std::numeric_limits<T>;
  const auto any = [&] { return std::bit_cast<T>(static_cast<Bits<T>>(random())); };
  const auto within = [&](double bound) { return std::uniform_real_distribution<double>(-bound, bound)(random); };
  const double widest_log = -std::log(Limits::denorm_min());
  const auto with_far_power = [&](T x) { return std::pair<T, T>(x, within(widest_log) / std::log(std::abs(x))); };
  switch (random() % 7) {
    case 0: return {any(), any()};
    case 1: return with_far_power(any());
    case 2: return with_far_power(within(2));
    case 3: return {within(8), std::round(within(20))};
    case 4: return {within(widest_log + 2), within(8)};
    case 5: return with_far_power(1 + within(1) * std::exp2(-std::abs(within(Limits::digits))));
    default: return {std::round(std::exp2(std::abs(within(Limits::digits)))) * std::numbers::pi / 2, within(2)};
  }
}

}  // namespace

template <class T>
std::vector<Function<T>> functions() {
  using W = Wider<T>;
  std::vector<Function<T>> all{
      {"exp", of_x(ir::exp), [](W x, W) { return std::exp(x); }},
      {"exp_of_nonpositive", [](ir::Value x, ir::Value) { return ir::exp_of_nonpositive(x | -0.0); },
       [](W x, W) { return std::exp(-std::abs(x)); }},
      {"expm1", of_x(ir::expm1), [](W x, W) { return std::expm1(x); }},
      {"log", of_x(ir::log), [](W x, W) { return std::log(x); }},
      {"log1p", of_x(ir::log1p), [](W x, W) { return std::log1p(x); }},
      {"sin", of_x(ir::sin), [](W x, W) { return std::sin(x); }},
      {"cos", of_x(ir::cos), [](W x, W) { return std::cos(x); }},
      {"sinh", of_x(ir::sinh), [](W x, W) { return std::sinh(x); }},
      {"cosh", of_x(ir::cosh), [](W x, W) { return std::cosh(x); }},
      {"tanh", of_x(ir::tanh), [](W x, W) { return std::tanh(x); }},
      {"erf", of_x(ir::erf), [](W x, W) { return std::erf(x); }},
      {"sigmoid", of_x(ir::sigmoid), [](W x, W) { return logistic(x); }},
      {"pow", ir::pow, [](W x, W y) { return std::pow(x, y); }},
      {"gelu", of_x(ir::gelu), exact_gelu<W>, 4, Measure::OfInput},
      {"gelu_tanh", of_x(ir::gelu_tanh), exact_gelu_tanh<W>, 2, Measure::OfInput},
      {"exp2", of_x(ir::exp2), [](W x, W) { return std::exp2(x); }},
      {"log2", of_x(ir::log2), [](W x, W) { return std::log2(x); }},
      {"log10", of_x(ir::log10), [](W x, W) { return std::log10(x); }},
      {"tan", of_x(ir::tan), [](W x, W) { return std::tan(x); }},
      {"asin", of_x(ir::asin), [](W x, W) { return std::asin(x); }},
      {"acos", of_x(ir::acos), [](W x, W) { return std::acos(x); }},
      {"atan", of_x(ir::atan), [](W x, W) { return std::atan(x); }},
      {"asinh", of_x(ir::asinh), [](W x, W) { return std::asinh(x); }},
      {"acosh", of_x(ir::acosh), [](W x, W) { return std::acosh(x); }},
      {"atanh", of_x(ir::atanh), [](W x, W) { return std::atanh(x); }},
      {"erfc", of_x(ir::erfc), [](W x, W) { return std::erfc(x); }, 5},
      {"atan2", ir::atan2, [](W y, W x) { return std::atan2(y, x); }},
  };
  if constexpr (std::is_same_v<T, float>) {
    all.push_back({"erfinv", of_x(ir::erfinv), exact_erfinv});
    all.push_back({"lgamma", of_x(ir::lgamma), [](W x, W) { return std::lgamma(x); }});
  }
  return all;
}

template <class T>
double Function<T>::error(T x, Wider<T> exact, T result) const {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(result)) return std::isnan(exact) && std::isnan(result) ? 0 : kWrong;
  if (std::isinf(static_cast<T>(exact)) || std::isinf(result)) return static_cast<T>(exact) == result ? 0 : kWrong;
  if (std::signbit(exact) != std::signbit(result) && (measure == Measure::Ulp || x == 0)) return kWrong;
  const Wider<T> of_input = std::max<Wider<T>>(std::abs(Wider<T>{x}) * Limits::epsilon() / 2, Limits::denorm_min());
  return static_cast<double>(std::abs(result - exact) / (measure == Measure::Ulp ? ulp_at<T>(exact) : of_input));
}

template <class T>
void Worst<T>::include(const Function<T>& function, const PointwiseKernel& kernel, std::span<const T> xs,
                       std::span<const T> ys) {
  std::vector<T> results(xs.size());
  kernel(xs.data(), ys.data(), results.data());
  for (size_t i = 0; i < xs.size(); ++i) {
    const Wider<T> exact = function.reference(xs[i], ys[i]);
    // Most results are correctly rounded, and passing over them halves the time of a sweep.
    if (std::bit_cast<Bits<T>>(static_cast<T>(exact)) == std::bit_cast<Bits<T>>(results[i])) continue;
    const double next = function.error(xs[i], exact, results[i]);
    if (next > error) *this = {next, xs[i], ys[i]};
  }
}

template <class T>
void fill_with_samples(std::span<T> xs, std::span<T> ys, uint64_t seed) {
  std::mt19937_64 random(seed);
  for (size_t i = 0; i < xs.size(); ++i) std::tie(xs[i], ys[i]) = sample<T>(random);
}

template std::vector<Function<float>> functions();
template std::vector<Function<double>> functions();
template struct Function<float>;
template struct Function<double>;
template struct Worst<float>;
template struct Worst<double>;
template void fill_with_samples(std::span<float>, std::span<float>, uint64_t);
template void fill_with_samples(std::span<double>, std::span<double>, uint64_t);

}  // namespace wick::accuracy
