#include "lib/fields/space/grid.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>
#include <numeric>

namespace trajfield::fields {
namespace {

void require_even(const GridAxis& axis) {
    if (axis.uneven.empty()) return;
    throw InputError(
        "the steps along {} are uneven, so the points of a mean or an integral along it would not weigh the same; give "
        "their weights w as a field, as in dot(a,w), or write sum(a)/size(a) to weigh them alike",
        direction_names[axis.direction]);
}

const GridAxis& axis_to_average(const Grid& grid, int direction, bool along_it) {
    const GridAxis* found = grid.along(direction);
    if (found == nullptr) {
        throw InputError("the field of shape [{}] has no axis along {}; --axes says which direction each axis has",
                         fmt::join(grid.shape, ", "), direction_names[direction]);
    }
    for (const GridAxis& axis : grid.axes) {
        if ((&axis == found) == along_it) require_even(axis);
    }
    return *found;
}

/// Cuts the points at the multiples of `period`, and has `make_run` say which groups each piece belongs to.
template <class MakeRun>
auto runs_of(std::int64_t period, MakeRun make_run) {
    return [=](Range points, const PointGroups::VisitRun& visit) {
        for (std::int64_t p = points.begin, end = 0; p < points.end; p = end) {
            end = std::min(points.end, round_down(p, period) + period);
            PointGroups::Run run{0, p - points.begin, end - p};
            make_run(p, run);
            visit(run);
        }
    };
}

}  // namespace

double GridAxis::index_of(double coordinate) const {
    const auto last = static_cast<double>(size - 1);
    double index = (coordinate - first) / (step != 0 ? step : 1);
    if (!uneven.empty()) {
        const bool rises = uneven[1] > uneven[0];
        const auto after = std::partition_point(uneven.begin() + 1, uneven.end() - 1,
                                                [&](double x) { return (x <= coordinate) == rises; });
        index = static_cast<double>(after - uneven.begin()) + (coordinate - after[0]) / (after[0] - after[-1]);
    }
    // A point that is meant to be on a node is to have just that node's value.
    if (std::abs(index - std::round(index)) < 1e-9) index = std::round(index);
    if (is_periodic) {
        index = std::fmod(index, last + 1);
        return index < 0 ? index + last + 1 : index;
    }
    const double slack = 1e-6 * std::max(last, 1.0);
    return index >= -slack && index <= last + slack ? std::clamp(index, 0.0, last) : NAN;
}

void GridAxis::check_period() const {
    if (!is_periodic || uneven.empty()) return;
    throw InputError(
        "the steps along {0} are uneven, so the one across its ends is not known; leave {0} out of --periodic",
        direction_names[direction]);
}

const GridAxis* Grid::along(int direction) const {
    const auto found = std::ranges::find(axes, direction, &GridAxis::direction);
    return found == axes.end() ? nullptr : &*found;
}

void Grid::require_spacing(std::string_view what) const {
    if (point_count(shape) > 1 && std::ranges::all_of(axes, &GridAxis::is_known)) return;
    throw InputError(
        "{} over [{}] points needs a mesh; give --mesh FILE for spectral elements, or --spacing for a uniform grid",
        what, fmt::join(shape, ", "));
}

void Grid::require_directions(std::string_view what) const {
    if (has_directions) return;
    const std::string_view forward = direction_names.substr(0, shape.size());
    throw InputError(
        "{} depends on which axis of the array [{}] is x, and its file does not say; give --axes {} if x is the first "
        "index in NumPy, or --axes {} if it is the last, as in most arrays that Fortran, MATLAB or Julia wrote",
        what, fmt::join(shape, ", "), forward, std::string(forward.rbegin(), forward.rend()));
}

void Grid::require_proportions(std::string_view what) const {
    const auto is_like_first = [this](const GridAxis& axis) {
        return axis.uneven.empty() && std::abs(axis.step - axes[0].step) <= 1e-6 * std::abs(axis.step);
    };
    if (!std::ranges::all_of(axes, is_like_first)) require_directions(what);
}

void Grid::require_even_steps() const {
    for (const GridAxis& axis : axes) {
        if (!axis.is_time) require_even(axis);
    }
}

double Grid::cell_volume() const {
    require_spacing("an integral");
    require_even_steps();
    double volume = 1;
    for (const GridAxis& axis : axes) {
        if (axis.step != 0) volume *= std::abs(axis.step);
    }
    return volume;
}

PointGroups Grid::planes(int direction) const {
    const GridAxis& axis = axis_to_average(*this, direction, false);
    require_directions("a mean over planes");
    const std::int64_t size = axis.size;
    const std::int64_t stride = axis.stride;
    const bool falls = size > 1 && axis.at(1) < axis.at(0);
    PointGroups groups{shape, size};
    for (std::int64_t i = 0; i < size; ++i) groups.positions.push_back(axis.at(falls ? size - 1 - i : i));
    if (stride > 1 || falls) {
        groups.for_each_run = runs_of(stride, [=](std::int64_t p, PointGroups::Run& run) {
            run.first_group = falls ? size - 1 - p / stride % size : p / stride % size;
            run.is_one_group = true;
        });
    } else {
        groups.for_each_run = runs_of(size, [=](std::int64_t p, PointGroups::Run& run) { run.first_group = p % size; });
    }
    return groups;
}

PointGroups Grid::lines(int direction) const {
    const GridAxis& axis = axis_to_average(*this, direction, true);
    require_directions("a mean along lines");
    const std::int64_t size = axis.size;
    const std::int64_t stride = axis.stride;
    return {shape, point_count(shape) / size,
            runs_of(stride > 1 ? stride : size, [=](std::int64_t p, PointGroups::Run& run) {
                run.first_group = p / (size * stride) * stride + p % stride;
                run.is_one_group = stride == 1;
            })};
}

double Grid::longest_side() const {
    double longest = 0;
    for (const GridAxis& axis : axes) {
        if (!axis.uneven.empty()) {
            throw InputError(
                "a spectrum needs a uniform grid, but the steps along {} are uneven; give --spacing to take them as "
                "even",
                direction_names[axis.direction]);
        }
        if (axis.size > 1) longest = std::max(longest, std::abs(axis.step) * static_cast<double>(axis.size));
    }
    if (longest == 0) return 2 * std::numbers::pi;
    require_spacing("a spectrum");
    require_proportions("a spectrum with unequal steps");
    return longest;
}

Shells Grid::shells() const {
    constexpr double most_shells = 1e8;
    const double longest = longest_side();
    Shells shells{{1, 1, 1}, {}};
    int n = 3;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        if (axis->size == 1) continue;
        const auto size = static_cast<double>(axis->size);
        shells.size[--n] = axis->size;
        shells.step[n] = axis->step != 0 ? longest / (std::abs(axis->step) * size)
                                         : static_cast<double>(std::ranges::max(shape)) / size;
        if (shells.step[n] * size / 2 > most_shells)
            throw InputError("the spectrum would have over {} shells; check --spacing", most_shells);
    }
    return shells;
}

}  // namespace trajfield::fields
