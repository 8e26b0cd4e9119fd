#pragma once

#include <cmath>
#include <limits>

#include "kernels/geometry/rotation.hpp"

/// The least mean square distance between two frames, from their covariance, without finding the rotation
/// (Theobald, Acta Cryst. A61, 478, 2005).
///
/// The usual form finds the largest eigenvalue of a 4 x 4 key matrix and subtracts it from a sum as large as itself.
/// Here the unknown is the gain: that eigenvalue less the covariance's trace. It is small for frames that are already
/// roughly aligned, so that float32 is enough for it.
namespace trajfield::rmsd {

template <class T>
struct Pair {
    KeyMatrix<T> key;
    T unfitted;  ///< The mean square distance as the frames lie.
};

/// A mean square distance in Å², and a bound on its error. Where nothing is known the bound is infinite or NaN.
template <class T>
struct Estimate {
    T msd;
    T error;
};

namespace detail {

HOST_DEVICE inline double divide(double a, double b) {
    return a / b;
}

HOST_DEVICE inline float divide(float a, float b) {
#if defined(__CUDA_ARCH__)
    return __fdividef(a, b);
#else
    return a / b;
#endif
}

HOST_DEVICE inline double square_root(double value) {
    return std::sqrt(value);
}

/// A GPU's correctly rounded root has a branch, which keeps the lanes of a thread from overlapping.
HOST_DEVICE inline float square_root(float value) {
#if defined(__CUDA_ARCH__)
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return std::sqrt(value);
#endif
}

/// Newton's method on the characteristic polynomials of several pairs, from above. All four roots are real, so it
/// falls steadily to the largest. A lane that has arrived stays put: no result depends on its neighbours.
template <class T, int lanes>
struct Quartics {
    T a3[lanes], a2[lanes], a1[lanes], a0[lanes];
    T norm[lanes];        ///< Of C: the scale of the rounding errors.
    T negligible[lanes];  ///< A step that the distance is too coarse to show.
    T gain[lanes];
    T gain_error[lanes];

    /// The polynomial is g det(g + C) - v' adj(g + C) v.
    HOST_DEVICE void start(int l, const Pair<T>& pair) {
        const KeyMatrix<T>& k = pair.key;
        const T axx = k.cyy * k.czz - k.cyz * k.cyz;
        const T ayy = k.cxx * k.czz - k.cxz * k.cxz;
        const T azz = k.cxx * k.cyy - k.cxy * k.cxy;
        const T axy = k.cxz * k.cyz - k.cxy * k.czz;
        const T axz = k.cxy * k.cyz - k.cxz * k.cyy;
        const T ayz = k.cxy * k.cxz - k.cyz * k.cxx;
        const T c1 = k.cxx + k.cyy + k.czz;
        const T c2 = axx + ayy + azz;
        const T c3 = k.cxx * axx + k.cxy * axy + k.cxz * axz;
        const T xx = k.vx * k.vx, yy = k.vy * k.vy, zz = k.vz * k.vz;
        const T xy = 2 * k.vx * k.vy, xz = 2 * k.vx * k.vz, yz = 2 * k.vy * k.vz;
        const T vv = xx + yy + zz;
        const T v_c_v = k.cxx * xx + k.cyy * yy + k.czz * zz + k.cxy * xy + k.cxz * xz + k.cyz * yz;
        const T v_adj_v = axx * xx + ayy * yy + azz * zz + axy * xy + axz * xz + ayz * yz;
        a3[l] = c1;
        a2[l] = c2 - vv;
        a1[l] = c3 - c1 * vv + v_c_v;
        a0[l] = -v_adj_v;
        norm[l] = square_root(std::abs(c1 * c1 - 2 * c2));

        // No distance is negative, which bounds the gain. Where C is clearly positive definite so does v' inv(C) v,
        // and for aligned frames that is almost the answer.
        const T ceiling = pair.unfitted > 0 ? pair.unfitted / 2 : 0;
        negligible[l] = 2 * std::numeric_limits<T>::epsilon() * ceiling;
        const bool definite = (c1 > 0) & (c2 > 0) & (c3 > T(1e-4) * norm[l] * norm[l] * norm[l]);
        const T guess = divide(v_adj_v, c3);
        gain[l] = (definite & (guess < ceiling)) ? guess : ceiling;
    }

    /// Returns whether the lane moved. It stops where the polynomial's value is lost in its own rounding, or no
    /// longer matters.
    HOST_DEVICE bool step(int l) {
        const T g = gain[l];
        const T b2 = g + a3[l];
        const T b1 = b2 * g + a2[l];
        const T b0 = b1 * g + a1[l];
        const T value = b0 * g + a0[l];
        const T slope = ((g + b2) * g + b1) * g + b0;
        const T scale = g + norm[l];
        const T noise = 2 * std::numeric_limits<T>::epsilon() * g * scale * scale * scale;
        const T inverse_slope = divide(T(1), slope);
        const bool moves = (std::abs(value) > noise + negligible[l] * slope) & (slope > 0) & (g > 0);
        gain[l] = moves ? g - value * inverse_slope : g;

        // Collinear atoms and mirror images can give a multiple root, where the slope vanishes and this grows large.
        // The root also lies between zero and g.
        const T bound = 2 * (std::abs(value) + noise) * inverse_slope;
        const T settled = ((slope > 0) & (bound < g)) ? bound : std::abs(g);
        const bool lost = moves | !(std::abs(value) < std::numeric_limits<T>::max());
        gain_error[l] = lost ? std::numeric_limits<T>::infinity() : settled;
        return moves;
    }
};

}  // namespace detail

/// Solves the pairs `load(l)` together, for each l below `lanes`, and calls `store(l, Estimate)`. The error is the
/// solver's own: the caller adds that of the covariance.
template <class T, int lanes, class Load, class Store>
HOST_DEVICE void solve_pairs(bool fit, Load load, Store store) {
    constexpr int most_steps = 40;
    T unfitted[lanes];
    detail::Quartics<T, lanes> quartics;
    const auto start = [&](int l) {
        const Pair<T> pair = load(l);
        unfitted[l] = pair.unfitted;
        quartics.start(l, pair);
    };
    const auto finish = [&](int l) {
        store(l, Estimate<T>{unfitted[l] - 2 * quartics.gain[l], 2 * quartics.gain_error[l]});
    };

    EVERY_LANE for (int l = 0; l < lanes; ++l) start(l);
    if (fit) {
        int any_moved = 1;
        for (int step = 0; any_moved != 0 && step < most_steps; ++step) {
            T moved[lanes];
            EVERY_LANE for (int l = 0; l < lanes; ++l) moved[l] = quartics.step(l) ? 1 : 0;
            any_moved = 0;
            for (int l = 0; l < lanes; ++l) any_moved |= static_cast<int>(moved[l] != 0);
        }
    } else {
        EVERY_LANE for (int l = 0; l < lanes; ++l) quartics.gain[l] = quartics.gain_error[l] = 0;
    }
    EVERY_LANE for (int l = 0; l < lanes; ++l) finish(l);
}

}  // namespace trajfield::rmsd
