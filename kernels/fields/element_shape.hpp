#pragma once

#include <cstdint>

namespace trajfield::fields {

/// A spectral element: a square or a cube of `lx` Gauss-Lobatto-Legendre points a side. The first local index runs
/// fastest.
struct ElementShape {
    int lx = 0;
    int dimensions = 0;  ///< 2 or 3.

    constexpr std::int64_t point_count() const { return std::int64_t{lx} * lx * (dimensions == 3 ? lx : 1); }

    friend constexpr bool operator==(ElementShape, ElementShape) = default;
};

}  // namespace trajfield::fields
