#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "kernels/geometry/point.hpp"
#include "kernels/runtime/range.hpp"
#include "lib/io/cell.hpp"

namespace trajfield::io {

/// The periodic images of a cell. An image is a whole number of each of the three edges.
class Lattice {
public:
    /// Without a cell, or with a flat one, everything is its own only image.
    explicit Lattice(const std::optional<Cell>& cell);

    bool is_periodic() const { return volume_ > 0; }
    double volume() const { return volume_; }

    /// Half the cell's least height. No image is shorter than a vector within this length.
    double reach_angstrom() const { return reach_angstrom_; }

    Point shift(const Point& image) const { return combine(image, edges_); }

    /// The image in which `vector` is shortest.
    Point nearest_image(const Point& vector) const {
        return dot(vector, vector) <= reach_angstrom_ * reach_angstrom_ ? Point{} : search(vector);
    }

    Point shortest(const Point& vector) const { return vector + shift(nearest_image(vector)); }

    /// The square of that vector's length, or more where it is beyond reach in a slanted cell.
    double rough_square(const Point& vector) const {
        const Point rest = vector + shift(rounded_image(vector));
        return dot(rest, rest);
    }

private:
    Point rounded_image(const Point& vector) const {
        const auto [a, b, c] = project(reciprocal_, vector);
        return {-std::rint(a), -std::rint(b), -std::rint(c)};
    }

    Point search(const Point& vector) const;

    Rows edges_{};
    Rows reciprocal_{};
    double volume_ = 0;
    double reach_angstrom_ = std::numeric_limits<double>::infinity();
    bool is_slanted_ = false;
};

/// Where a body comes closest to those that were joined before it.
struct Contact {
    std::size_t body = 0;
    std::int64_t atom = 0;  ///< Its own.
    std::int64_t partner = 0;
    double distance_angstrom = 0;
};

/// Starts with the largest of `bodies`, which are ranges of `positions`, and joins the nearest of the others again and
/// again. The first contact is only that start. The work is bounded, as only the largest few hundred bodies take part,
/// with a few thousand atoms among them.
std::vector<Contact> join_bodies(std::span<const Range> bodies, std::span<const Point> positions,
                                 const Lattice& lattice);

}  // namespace trajfield::io
