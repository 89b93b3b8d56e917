#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <numbers>

#include "accuracy/functions.h"
#include "ir/math.h"

namespace wick::accuracy {
namespace {

/// Every instruction set that this CPU can run.
std::vector<Isa> runnable_isas() {
  if (host_target().isa == Isa::None) SKIP("this CPU runs no generated code");
  if (host_target().isa == Isa::Avx2) return {Isa::Avx2};
  return {Isa::Avx2, Isa::Avx512};
}

template <class T>
void check_functions_on(const std::vector<T>& xs, const std::vector<T>& ys) {
  for (const Isa isa : runnable_isas()) {
    for (const Function<T>& function : functions<T>()) {
      Worst<T> worst;
      worst.include(function, PointwiseKernel(function.formula, kDtypeOf<T>, std::ssize(xs), isa), xs, ys);
      CAPTURE(function.name, name_of(kDtypeOf<T>), name_of(isa), worst.x, worst.y);
      CHECK(worst.error <= function.limit);
    }
  }
}

template <class T>
void check_samples() {
  constexpr size_t kCount = 20011;  // No vector length divides it.
  std::vector<T> xs(kCount);
  std::vector<T> ys(kCount);
  fill_with_samples<T>(xs, ys, 1);
  check_functions_on(xs, ys);
}

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  const T overflow = std::log(Limits::max());
  std::vector<T> values{0, 0.5, 1, 2, 3, 200, 10000, 0x1p19, 0x1p44, 1e22};
  values.insert(values.end(), {Limits::denorm_min(), Limits::min(), Limits::epsilon(), 1 / Limits::epsilon(),
                               Limits::max(), Limits::infinity(), Limits::quiet_NaN()});
  values.insert(values.end(), {overflow, overflow + std::numbers::ln2_v<T>, std::log(Limits::min()),
                               std::log(Limits::denorm_min()), std::numbers::pi_v<T>, std::numbers::pi_v<T> / 2});
  std::vector<T> all;
  for (const T value : values) {
    for (const T near : {value, std::nextafter(value, T{0}), std::nextafter(value, Limits::infinity())}) {
      all.insert(all.end(), {near, -near});
    }
  }
  return all;
}

template <class T>
void check_special_values() {
  const std::vector<T> values = special_values<T>();
  std::vector<T> xs;
  std::vector<T> ys;
  for (const T y : values) {
    xs.insert(xs.end(), values.begin(), values.end());
    ys.resize(xs.size(), y);
  }
  check_functions_on(xs, ys);
}

template <class T>
T evaluate(ir::Value (*function)(ir::Value), T x) {
  const Formula formula = [&](ir::Value value, ir::Value /*y*/) { return function(value); };
  const std::array<T, 2> xs{x, x};
  std::array<T, 2> results{};
  PointwiseKernel(formula, kDtypeOf<T>, 2, runnable_isas().back())(xs.data(), xs.data(), results.data());
  return results[0];
}

template <class T>
void check_exact_results() {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  CAPTURE(name_of(kDtypeOf<T>));
  CHECK(evaluate<T>(ir::exp, 0) == 1);
  CHECK(evaluate<T>(ir::exp, -kInfinity) == 0);
  CHECK(evaluate<T>(ir::exp_of_nonpositive, 0) == 1);
  CHECK(evaluate<T>(ir::exp_of_nonpositive, -10000) == 0);
  CHECK(evaluate<T>(ir::exp_of_nonpositive, -kInfinity) == 0);
  CHECK(evaluate<T>(ir::expm1, -kInfinity) == -1);
  CHECK(evaluate<T>(ir::log, 1) == 0);
  for (int n = 0; n <= 10; ++n) {
    CHECK(evaluate<T>(ir::log10, static_cast<T>(std::pow(10, n))) == n);
    CHECK(evaluate<T>(ir::log2, std::ldexp(T{1}, 13 * n - 9)) == 13 * n - 9);
    CHECK(evaluate<T>(ir::exp2, 13 * n - 9) == std::ldexp(T{1}, 13 * n - 9));
  }
  CHECK(evaluate<T>(ir::acos, 1) == 0);
  CHECK(evaluate<T>(ir::acosh, 1) == 0);
  CHECK(evaluate<T>(ir::cos, 0) == 1);
  CHECK(evaluate<T>(ir::cos, std::numbers::pi_v<T>) == -1);
  CHECK(evaluate<T>(ir::sin, std::numbers::pi_v<T> / 2) == 1);
  CHECK(evaluate<T>(ir::cosh, 0) == 1);
  CHECK(evaluate<T>(ir::tanh, -50) == -1);
  CHECK(evaluate<T>(ir::erf, 10) == 1);
  CHECK(evaluate<T>(ir::sigmoid, 0) == 0.5);
  CHECK(evaluate<T>(ir::sigmoid, 200) == 1);
  CHECK(evaluate<T>(ir::sigmoid, -1000) == 0);
  CHECK(evaluate<T>(ir::gelu, 1000) == 1000);
  CHECK(evaluate<T>(ir::gelu, -1000) == 0);
  CHECK(evaluate<T>(ir::gelu_tanh, 1000) == 1000);
  CHECK(evaluate<T>(ir::gelu_tanh, -1000) == 0);
}

// A program that casts 10^2 to an integer must get 100.
template <class T>
void check_whole_powers() {
  std::vector<T> bases;
  std::vector<T> exponents;
  std::vector<T> powers;
  for (int base = 2; base < 1000; ++base) {
    int64_t power = 1;
    for (int exponent = 0; std::abs(power) >> std::numeric_limits<T>::digits == 0; ++exponent, power *= -base) {
      bases.push_back(-base);
      exponents.push_back(exponent);
      powers.push_back(power);
    }
  }
  std::vector<T> results(powers.size());
  const PointwiseKernel kernel(ir::pow, kDtypeOf<T>, std::ssize(powers), runnable_isas().back());
  kernel(bases.data(), exponents.data(), results.data());
  const auto wrong = std::ranges::mismatch(results, powers).in1 - results.begin();
  if (wrong != std::ssize(powers)) UNSCOPED_INFO(bases[wrong] << " ^ " << exponents[wrong] << " = " << results[wrong]);
  CHECK(wrong == std::ssize(powers));
}

TEST_CASE("elementary functions are accurate on random inputs", "[math]") {
  check_samples<float>();
  check_samples<double>();
}

TEST_CASE("elementary functions are right at the edges of their ranges", "[math]") {
  check_special_values<float>();
  check_special_values<double>();
}

TEST_CASE("elementary functions are exact where programs rely on it", "[math]") {
  check_exact_results<float>();
  check_exact_results<double>();
  check_whole_powers<float>();
  check_whole_powers<double>();
}

}  // namespace
}  // namespace wick::accuracy
