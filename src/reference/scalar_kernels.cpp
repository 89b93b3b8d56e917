#include "reference/scalar_kernels.h"

#include <ATen/native/Math.h>

#include "target/vectorised.h"

namespace wick::detail {
namespace {

using Form = ops::ScalarKernel::Form;

template <class T, class F>
T apply_to_pair(T a, T b) {
  if constexpr (std::is_invocable_v<F, T>) {
    return F()(a);
  } else {
    return F()(a, b);
  }
}

/// With fused multiply-adds, as in eager's own build of them.
template <class T, class F>
WICK_VECTORISED [[gnu::flatten]] void apply_to_lanes(void* a, const void* b, int64_t count) {
  ir::apply<T, apply_to_pair<T, F>>(a, b, count);
}

template <class F>
constexpr ops::ScalarKernel scalar_kernel(const char* name, Form form, F /*function*/) {
  return {name, form, apply_to_lanes<float, F>, apply_to_lanes<double, F>};
}

template <class T>
T polygamma_of(T x, T order) {
  if (order == 0) return calc_digamma(x);
  return order == 1 ? trigamma(x) : calc_polygamma(x, static_cast<int>(order));
}

}  // namespace

std::span<const ops::ScalarKernel> scalar_kernels() {
  static constexpr std::array kAll{
      scalar_kernel("digamma", Form::UnaryWithHalves, [](auto x) { return calc_digamma(x); }),
      scalar_kernel("i0", Form::UnaryWithHalves, [](auto x) { return calc_i0(x); }),
      scalar_kernel("special_i0e", Form::Unary, [](auto x) { return calc_i0e(x); }),
      scalar_kernel("special_i1", Form::UnaryWithHalves, [](auto x) { return calc_i1(x); }),
      scalar_kernel("special_i1e", Form::UnaryWithHalves, [](auto x) { return calc_i1e(x); }),
      scalar_kernel("special_erfcx", Form::Unary, [](auto x) { return calc_erfcx(x); }),
      scalar_kernel("special_ndtri", Form::Unary, [](auto x) { return calc_ndtri(x); }),
      scalar_kernel("special_log_ndtr", Form::Unary, [](auto x) { return calc_log_ndtr(x); }),
      scalar_kernel("special_airy_ai", Form::Unary, [](auto x) { return airy_ai_forward(x); }),
      scalar_kernel("special_bessel_j0", Form::Unary, [](auto x) { return bessel_j0_forward(x); }),
      scalar_kernel("special_bessel_j1", Form::Unary, [](auto x) { return bessel_j1_forward(x); }),
      scalar_kernel("special_bessel_y0", Form::Unary, [](auto x) { return bessel_y0_forward(x); }),
      scalar_kernel("special_bessel_y1", Form::Unary, [](auto x) { return bessel_y1_forward(x); }),
      scalar_kernel("special_modified_bessel_i0", Form::Unary, [](auto x) { return modified_bessel_i0_forward(x); }),
      scalar_kernel("special_modified_bessel_i1", Form::Unary, [](auto x) { return modified_bessel_i1_forward(x); }),
      scalar_kernel("special_modified_bessel_k0", Form::Unary, [](auto x) { return modified_bessel_k0_forward(x); }),
      scalar_kernel("special_modified_bessel_k1", Form::Unary, [](auto x) { return modified_bessel_k1_forward(x); }),
      scalar_kernel("special_scaled_modified_bessel_k0", Form::Unary,
                    [](auto x) { return scaled_modified_bessel_k0_forward(x); }),
      scalar_kernel("special_scaled_modified_bessel_k1", Form::Unary,
                    [](auto x) { return scaled_modified_bessel_k1_forward(x); }),
      scalar_kernel("special_spherical_bessel_j0", Form::Unary, [](auto x) { return spherical_bessel_j0_forward(x); }),
      scalar_kernel("special_zeta", Form::Binary, [](auto x, auto y) { return zeta(x, y); }),
      scalar_kernel("igamma", Form::BinaryOfReals, [](auto x, auto y) { return calc_igamma(x, y); }),
      scalar_kernel("igammac", Form::BinaryOfReals, [](auto x, auto y) { return calc_igammac(x, y); }),
      scalar_kernel("special_chebyshev_polynomial_t", Form::Binary,
                    [](auto x, auto y) { return chebyshev_polynomial_t_forward(x, y); }),
      scalar_kernel("special_chebyshev_polynomial_u", Form::Binary,
                    [](auto x, auto y) { return chebyshev_polynomial_u_forward(x, y); }),
      scalar_kernel("special_chebyshev_polynomial_v", Form::Binary,
                    [](auto x, auto y) { return chebyshev_polynomial_v_forward(x, y); }),
      scalar_kernel("special_chebyshev_polynomial_w", Form::Binary,
                    [](auto x, auto y) { return chebyshev_polynomial_w_forward(x, y); }),
      scalar_kernel("special_shifted_chebyshev_polynomial_t", Form::Binary,
                    [](auto x, auto y) { return shifted_chebyshev_polynomial_t_forward(x, y); }),
      scalar_kernel("special_shifted_chebyshev_polynomial_u", Form::Binary,
                    [](auto x, auto y) { return shifted_chebyshev_polynomial_u_forward(x, y); }),
      scalar_kernel("special_shifted_chebyshev_polynomial_v", Form::Binary,
                    [](auto x, auto y) { return shifted_chebyshev_polynomial_v_forward(x, y); }),
      scalar_kernel("special_shifted_chebyshev_polynomial_w", Form::Binary,
                    [](auto x, auto y) { return shifted_chebyshev_polynomial_w_forward(x, y); }),
      scalar_kernel("special_hermite_polynomial_h", Form::Binary,
                    [](auto x, auto y) { return hermite_polynomial_h_forward(x, y); }),
      scalar_kernel("special_hermite_polynomial_he", Form::Binary,
                    [](auto x, auto y) { return hermite_polynomial_he_forward(x, y); }),
      scalar_kernel("special_laguerre_polynomial_l", Form::Binary,
                    [](auto x, auto y) { return laguerre_polynomial_l_forward(x, y); }),
      scalar_kernel("special_legendre_polynomial_p", Form::Binary,
                    [](auto x, auto y) { return legendre_polynomial_p_forward(x, y); }),
      scalar_kernel("polygamma", Form::OfOrder, [](auto x, auto order) { return polygamma_of(x, order); }),
  };
  return kAll;
}

}  // namespace wick::detail
