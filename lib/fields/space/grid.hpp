#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/fields/spectrum.hpp"
#include "lib/fields/space/mesh.hpp"
#include "lib/fields/space/point_groups.hpp"

namespace trajfield::fields {

/// What the command line says of where the points lie.
struct SpaceOptions {
    std::vector<double> spacing = {};  ///< A uniform grid's step along each of x, y and z, or one for all.
    std::string axes = {};             ///< The direction of each axis of an array, such as "zyx".
    Periodic periodic = {};
    int stencil = 3;             ///< How many points a derivative on a grid takes.
    bool average_faces = false;  ///< Derivatives on spectral elements are averaged where elements meet.
};

struct GridAxis {
    std::int64_t size = 1;
    std::int64_t stride = 1;
    int direction = 0;
    double first = 0;
    double step = 0;                  ///< 0 if it is not known, or uneven. It may be negative.
    std::vector<double> uneven = {};  ///< All coordinates, if their steps differ. They rise or fall throughout.
    bool is_periodic = false;
    bool is_time = false;  ///< Its dimension scale is called so, and `--axes` does not say otherwise.

    bool is_known() const { return size == 1 || step != 0 || !uneven.empty(); }

    /// Where nothing is known, the coordinate is the index.
    double at(std::int64_t i) const {
        return uneven.empty() ? first + static_cast<double>(i) * (step != 0 ? step : 1) : uneven[i];
    }

    /// The fractional index of a coordinate. Beyond the ends it is NaN, unless the axis is periodic: then it is below
    /// `size`, which stands for the first point again.
    double index_of(double coordinate) const;

    /// Throws `InputError` if the axis is periodic, but its steps are uneven.
    void check_period() const;
};

/// Where the points of arrays of one shape lie.
struct Grid {
    Shape shape;
    std::vector<GridAxis> axes;
    bool has_directions = true;  ///< Otherwise nothing says which axis is x, and they are x, y and z only by name.

    /// Null if no axis has this direction.
    const GridAxis* along(int direction) const;

    /// Both throw `InputError` unless that is known of all axes. `what` is, say, "a derivative".
    void require_spacing(std::string_view what) const;
    void require_directions(std::string_view what) const;

    /// The same for what depends on the directions only through the steps, and so not at all if those are equal.
    void require_proportions(std::string_view what) const;

    /// Throws `InputError` unless the steps are known and even. An axis of one point counts only if its step is known.
    double cell_volume() const;

    /// Throws `InputError` if an axis of space has uneven steps, so that the points do not weigh the same.
    void require_even_steps() const;

    /// Both throw `InputError` if no axis has the direction, or if the mean is over uneven steps.
    PointGroups planes(int direction) const;
    PointGroups lines(int direction) const;

    /// The longest side of the box, which is 2 pi if the steps are not known. Throws `InputError` for uneven ones.
    double longest_side() const;
    Shells shells() const;
};

/// Takes what the options leave open from the file of the first input of this shape. Throws `InputError` for more than
/// three axes.
Grid read_grid(const Inputs& inputs, const Shape& shape, const SpaceOptions& options);

/// The same for a grid that is to be worked on: this logs it, and throws `InputError` if one of its axes is time.
Grid find_grid(const Inputs& inputs, const Shape& shape, const SpaceOptions& options);

}  // namespace trajfield::fields
