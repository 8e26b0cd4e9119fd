#pragma once

#include <array>
#include <functional>
#include <vector>

#include "lib/fields/space/mesh.hpp"

/// Field files say nothing of how elements join, so that is found from their corners. The mesh must be conforming, as
/// those of Nek5000, nekRS and Neko are.
namespace trajfield::fields {

/// How far a coordinate may be off: files round it, and mesh generators often work in single precision.
double coordinate_noise(const Mesh& mesh, double low, double high);

/// For each of some points, the number of one that stands for all which are within `tolerance_of` one another.
std::vector<std::int64_t> match_points(std::int64_t count, const std::function<Point(std::int64_t)>& point_of,
                                       const std::function<double(std::int64_t)>& tolerance_of);

/// A corner, an edge, a face or the inside of an element. Along each axis it is at the start (-1), at the end (1), or
/// spans the points in between (0).
using ElementPart = std::array<int, 3>;

/// The corners of all elements.
class Corners {
public:
    /// `also` sees each element on the way.
    explicit Corners(const Mesh& mesh, const Mesh::Visit& also = {});

    const Box& box() const { return box_; }

    /// Points of this element that are no further apart are the same.
    double tolerance(std::int64_t element) const;

    /// The mean of a part's corners. With `along`, half the mean of its edges along that axis instead.
    Point mean(std::int64_t element, ElementPart part, int along = -1) const;

    /// The directions of the first two axes that a part spans. They are 0 where it has fewer.
    std::array<Point, 2> sides(std::int64_t element, ElementPart part) const;

    /// The parts that span so many axes. In 2-D they are all at the start of the third.
    std::vector<ElementPart> parts(int spanned) const;

    /// Matches these parts of all elements, counted element by element, by their centres.
    std::vector<std::int64_t> match(const std::vector<ElementPart>& parts, Periodic periodic) const;

private:
    ElementShape shape_;
    int each_;
    std::vector<Point> points_;
    std::vector<double> shortest_;  ///< The shortest edge of each element.
    Box box_;
    double noise_ = 0;
};

}  // namespace trajfield::fields
