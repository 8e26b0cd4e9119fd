#include "lib/fields/space/mesh_layers.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "lib/fields/space/corners.hpp"
#include "lib/fields/space/patch_table.hpp"

namespace trajfield::fields {
namespace {

/// How much a coordinate changes along the lines of one of the element's axes, at most.
double change_along(ElementShape shape, const double* values, int axis) {
    const std::int64_t stride = stride_of(shape, axis);
    double most = 0;
    for (const double* line = values; line < values + shape.point_count(); line += stride * shape.lx) {
        for (std::int64_t m = 1; m < shape.lx; ++m) {
            for (std::int64_t i = 0; i < stride; ++i) most = std::max(most, std::abs(line[m * stride + i] - line[i]));
        }
    }
    return most;
}

/// One element's part of the planes.
struct Layer {
    int axis;          ///< The element's axis that crosses the planes.
    bool is_reversed;  ///< Whether the coordinate falls along that axis.
    double bend;       ///< How much the coordinate changes along its other axes.
};

}  // namespace

PointGroups find_planes(const Mesh& mesh, int direction) {
    const ElementShape shape = mesh.shape();
    const int lx = shape.lx;
    std::vector<Layer> layers(mesh.count());
    std::vector<double> all_heights(mesh.count() * lx);
    const auto heights = [&](std::int64_t element) { return std::span(all_heights).subspan(element * lx, lx); };
    mesh.for_each_element(0, {0, mesh.count()}, [&](std::int64_t element, const ElementCoordinates& coordinates) {
        std::array<double, 3> changes{};
        for (int axis = 0; axis < shape.dimensions; ++axis)
            changes[axis] = change_along(shape, coordinates[direction], axis);
        const auto axis = static_cast<int>(std::ranges::max_element(changes) - changes.begin());
        const std::span own = heights(element);
        for (int i = 0; i < lx; ++i) own[i] = coordinates[direction][i * stride_of(shape, axis)];
        layers[element] = {axis, own.back() < own.front(), std::max(changes[(axis + 1) % 3], changes[(axis + 2) % 3])};
        if (layers[element].is_reversed) std::ranges::reverse(own);
    });

    const auto [low, high] = std::ranges::minmax(all_heights);
    const double noise = coordinate_noise(mesh, low, high);
    const auto refuse = [&](std::int64_t element, const char* fault) {
        throw InputError(
            "the mesh ({}) has no planes of equal {}: the element with id {} {}; --plane and --resample work on any "
            "mesh",
            mesh.source(direction), direction_names[direction], mesh.elements().ids[element], fault);
    };
    std::vector<std::int64_t> rising(mesh.count());
    std::iota(rising.begin(), rising.end(), 0);
    std::ranges::stable_sort(rising, {}, [&](std::int64_t element) { return heights(element).front(); });
    PointGroups groups{mesh.elements().field_shape()};
    groups.points_per_value = static_cast<int>(shape.point_count() / lx);
    groups.kept_axes.resize(mesh.count());
    PatchTable table(mesh, 1);
    std::vector<double>& planes = groups.positions;
    for (const std::int64_t element : rising) {
        const std::span own = heights(element);
        const double gap = std::min(own[1] - own[0], own[lx - 1] - own[lx - 2]);
        const double tolerance = std::min(gap / 4, 1e-5 * (own.back() - own.front()) + noise);
        const auto are_same = [&](double a, double b) { return std::abs(a - b) <= tolerance; };
        if (!(layers[element].bend < tolerance)) refuse(element, "is bent or slanted against them");
        if (planes.empty() || own.front() >= planes.back() - tolerance) {
            const bool touches = !planes.empty() && are_same(own.front(), planes.back());
            planes.insert(planes.end(), own.begin() + (touches ? 1 : 0), own.end());
        } else if (!std::ranges::equal(own, std::span(planes).last(lx), are_same)) {
            refuse(element, "has its points at other heights than the elements beside it");
        }
        Patch patch{0, {1, 0, 0}, {lx, 1, 1}};
        if (layers[element].is_reversed) patch.reverse(0);
        table.set(element, 0, std::ssize(planes) - lx, patch);
        groups.kept_axes[element] = 1 << layers[element].axis;
    }
    groups.count = std::ssize(planes);
    std::move(table).give_to(groups);
    return groups;
}

PointGroups find_lines(const Mesh& mesh, int direction) {
    const ElementShape shape = mesh.shape();
    const int lx = shape.lx;
    struct Column {
        double low;  ///< Where the element starts and ends along the lines.
        double high;
        int axis;      ///< The element's axis that runs along the lines.
        double bend;   ///< How much the other coordinates change along it.
        Point centre;  ///< Of the cross-section.
    };
    std::vector<Column> columns(mesh.count());
    const Corners corners(mesh, [&](std::int64_t element, const ElementCoordinates& coordinates) {
        std::array<double, 3> bends{0, 0, shape.dimensions == 3 ? 0 : HUGE_VAL};
        Point centre{};
        for (int d = 0; d < shape.dimensions; ++d) {
            if (d == direction) continue;
            for (int axis = 0; axis < shape.dimensions; ++axis)
                bends[axis] = std::max(bends[axis], change_along(shape, coordinates[d], axis));
            centre[d] = std::reduce(coordinates[d], coordinates[d] + shape.point_count()) /
                        static_cast<double>(shape.point_count());
        }
        const auto axis = static_cast<int>(std::ranges::min_element(bends) - bends.begin());
        const auto [low, high] = std::ranges::minmax(std::span(coordinates[direction], shape.point_count()));
        columns[element] = {low, high, axis, bends[axis], centre};
    });
    const auto refuse = [&](std::int64_t element, const char* fault) {
        throw InputError(
            "the mesh ({}) has no lines along {}: the element with id {} {}; --line and --resample work on any mesh",
            mesh.source(direction), direction_names[direction], mesh.elements().ids[element], fault);
    };
    const auto cross_section = [&](std::int64_t element) {
        ElementPart part{0, 0, shape.dimensions == 3 ? 0 : -1};
        part[columns[element].axis] = -1;
        std::array<Point, 2> sides = corners.sides(element, part);
        sides[0][direction] = sides[1][direction] = 0;
        return sides;
    };
    for (std::int64_t element = 0; element < mesh.count(); ++element) {
        if (!(columns[element].bend < corners.tolerance(element))) refuse(element, "is bent or slanted against them");
    }

    const std::vector<std::int64_t> matches = match_points(
        mesh.count(), [&](std::int64_t element) { return columns[element].centre; },
        [&](std::int64_t element) { return corners.tolerance(element); });
    PointGroups groups{mesh.elements().field_shape()};
    groups.points_per_value = lx;
    PatchTable table(mesh, 1);
    std::vector<std::int64_t> first_groups(mesh.count(), -1);
    for (std::int64_t element = 0; element < mesh.count(); ++element) {
        Patch patch{0, {1, lx, 0}, {lx, shape.dimensions == 3 ? lx : 1, 1}};
        const auto own = cross_section(element);
        const auto wanted = cross_section(matches[element]);
        if (std::abs(length(own[0]) + length(own[1]) - length(wanted[0]) - length(wanted[1])) >
            2 * corners.tolerance(element)) {
            refuse(element, "has another cross-section than the elements above or below it");
        }
        patch.align(own, wanted);
        std::int64_t& first = first_groups[matches[element]];
        if (first < 0) first = std::exchange(groups.count, groups.count + patch.size());
        table.set(element, 0, first, patch);
        groups.kept_axes.push_back(7 - (1 << columns[element].axis));
        Column& whole = columns[matches[element]];
        whole.low = std::min(whole.low, columns[element].low);
        whole.high = std::max(whole.high, columns[element].high);
    }

    // A column may end at a wall, but not against one of another cross-section: its lines would go on there.
    std::multimap<double, std::int64_t> starts;
    for (std::int64_t element = 0; element < mesh.count(); ++element) {
        if (matches[element] == element) starts.emplace(columns[element].low, element);
    }
    const auto covers = [&](std::int64_t element, std::int64_t other) {
        const auto [a, b] = cross_section(element);
        const Point gap = columns[other].centre - columns[element].centre;
        if (shape.dimensions == 2) return length(gap) < 0.99 * length(a);
        return std::max(length(cross(gap, a)), length(cross(gap, b))) < 0.75 * length(cross(a, b));
    };
    for (const auto& [low, element] : starts) {
        const double end = columns[element].high;
        const auto last = starts.upper_bound(end + corners.tolerance(element));
        for (auto next = starts.lower_bound(end - corners.tolerance(element)); next != last; ++next) {
            if (covers(element, next->second) || covers(next->second, element))
                refuse(element, "has another cross-section than the elements above or below it");
        }
    }
    std::move(table).give_to(groups);
    return groups;
}

}  // namespace trajfield::fields
