#pragma once

#include <cmath>

#include "kernels/gauge/su3.hpp"

/// Angles to and from complex numbers, within an ulp or so of the C library's. Unlike those they have no branches and
/// no tables, so loops over them vectorise.
namespace trajfield::gauge {

/// A quarter of pi in two parts. Small multiples of the first are exact.
template <class Real>
inline constexpr Real eighth_turn = sizeof(Real) == 8 ? 0x1.921fb54442d18p-1 : 0x1.921fbp-1;
template <class Real>
inline constexpr Real eighth_turn_rest = sizeof(Real) == 8 ? 3.061616997868383e-17 : 1.5695824e-7;

/// Adding this and taking it off again rounds a small number to the nearest whole one.
template <class Real>
inline constexpr Real rounder = sizeof(Real) == 8 ? 0x1.8p52 : 0x1.8p23;

template <class Real, class... Higher>
HOST_DEVICE Real polynomial([[maybe_unused]] Real x, double lowest, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) {
        return static_cast<Real>(lowest);
    } else {
        return static_cast<Real>(lowest) + x * polynomial(x, higher...);
    }
}

/// atan(t) - t for |t| <= 1/2: Taylor's series, shortened by Chebyshev economisation.
template <class Real>
HOST_DEVICE Real arctangent_tail(Real t) {
    const Real s = t * t;
    if constexpr (sizeof(Real) == 8) {
        return t * s *
               polynomial(s, -0.3333333333333333, 0.1999999999999951, -0.14285714285603243, 0.11111111101218353,
                          -0.09090908631869019, 0.07692294974053462, -0.06666439433808748, 0.058796139661525026,
                          -0.05240323840202828, 0.04628960510483861, -0.03809129043446873, 0.025044133344559086,
                          -0.009240823931354789);
    } else {
        return t * s * polynomial(s, -0.333333329, 0.199998792, -0.14279927, 0.110082786, -0.0824185504, 0.0423579432);
    }
}

/// atan2(z.im, z.re), signs of zero included.
template <class Real>
HOST_DEVICE Real argument(const Complex<Real>& z) {
    const Real x = std::abs(z.re);
    const Real y = std::abs(z.im);
    const Real small = y > x ? x : y;
    const Real large = y > x ? y : x;
    const bool diagonal = 2 * small > large;
    const Real below = diagonal ? large + small : large;
    const Real ratio = (diagonal ? small - large : small) / (below > 0 ? below : 1);

    // The angle is atan(t) away from a multiple of pi / 4, by way of two reflections.
    const Real side = std::copysign(Real{1}, z.re);
    const Real from_upright = diagonal ? 1 : y > x ? 0 : 2;
    const Real eighths = 2 - side * from_upright;
    const Real t = side * (y > x ? -ratio : ratio);
    const Real angle = eighths * eighth_turn<Real> + (t + (arctangent_tail(t) + eighths * eighth_turn_rest<Real>));
    return std::copysign(angle, z.im);
}

/// 1/n! - s/(n + 2)! + s^2/(n + 4)! - ..., as far as matters for s <= (pi / 4)^2.
template <int n, class Real>
HOST_DEVICE Real alternating_series([[maybe_unused]] Real s) {
    constexpr auto first = static_cast<Real>([] {
        double factorial = 1;
        for (int k = 2; k <= n; ++k) factorial *= k;
        return 1 / factorial;
    }());
    if constexpr (n >= (sizeof(Real) == 8 ? 16 : 9)) {
        return first;
    } else {
        return first - s * alternating_series<n + 2>(s);
    }
}

/// exp(i angle), for angles within 5 pi / 4 of zero.
template <class Real>
HOST_DEVICE Complex<Real> phase_factor(Real angle) {
    const Real quarters = (angle * (Real{0.5} / eighth_turn<Real>)+rounder<Real>)-rounder<Real>;
    const Real r = (angle - quarters * (2 * eighth_turn<Real>)) - quarters * (2 * eighth_turn_rest<Real>);
    const Complex<Real> i_to_the_quarters{1 - std::abs(quarters), quarters * (2 - std::abs(quarters))};
    const Real s = r * r;
    return i_to_the_quarters * Complex<Real>{alternating_series<0>(s), r - r * s * alternating_series<3>(s)};
}

}  // namespace trajfield::gauge
