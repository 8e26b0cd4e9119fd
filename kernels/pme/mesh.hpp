#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/geometry/rotation.hpp"
#include "kernels/runtime/fft.hpp"

/// Smooth particle-mesh Ewald (Essmann et al., J. Chem. Phys. 103, 8577, 1995), in Å, e and kcal/mol.
namespace trajfield::pme {

/// NAMD's value.
inline constexpr double coulomb_constant = 332.0636;

inline constexpr int most_order = 8;

/// A grid, and the order of its B-splines: 4, 5, 6 or 8. It has fewer than 2^31 nodes.
struct Mesh : FftShape {
    int order;
};

/// Calls `body` with the order as a compile-time constant.
#if defined(__NVCC__)
#pragma nv_exec_check_disable
#endif
template <class Body>
HOST_DEVICE auto with_order(int order, Body body) {
    if (order == 4) return body(std::integral_constant<int, 4>{});
    if (order == 5) return body(std::integral_constant<int, 5>{});
    if (order == 6) return body(std::integral_constant<int, 6>{});
    return body(std::integral_constant<int, 8>{});
}

/// One frame's cell, and where the frame lies.
struct Geometry {
    Rows cell;
    Rows reciprocal;  ///< a*, b* and c*, without 2 pi.
    double volume;
    Point shift;  ///< Of fractional coordinates, before they meet the grid.

    /// Results are given in the first frame's space. Its point p is at rotation p + translation in this frame.
    Rotation rotation;
    Point translation;

    /// Of a frame that stays where it is.
    static Geometry of(const Rows& cell) {
        const double volume = dot(cell[0], cross(cell[1], cell[2]));
        const auto dual = [&](int a, int b) { return (1 / volume) * cross(cell[a], cell[b]); };
        return {cell, {dual(1, 2), dual(2, 0), dual(0, 1)}, std::abs(volume), {}, no_rotation(), {}};
    }

    HOST_DEVICE Point fractional(const Point& position) const { return project(reciprocal, position) + shift; }
    HOST_DEVICE Point place(const Point& point) const { return rotate(rotation, point) + translation; }

    /// Between the two faces that an edge joins.
    HOST_DEVICE double height(int axis) const { return 1 / length(reciprocal[axis]); }
};

/// Frames in device memory.
template <class Real>
struct Batch {
    const Real* coordinates;  ///< [frame][axis][atom]
    const Geometry* geometries;
    std::int64_t frames;
    std::int64_t atoms;

    HOST_DEVICE Point position(std::int64_t frame, std::int64_t atom) const {
        const Real* x = coordinates + 3 * atoms * frame + atom;
        return {x[0], x[atoms], x[2 * atoms]};
    }

    Batch slice(Range part) const {
        return {coordinates + 3 * atoms * part.begin, geometries + part.begin, part.size(), atoms};
    }
};

}  // namespace trajfield::pme
