#include "lib/fields/space/space.hpp"

#include <algorithm>

#include "kernels/fields/geometry.hpp"
#include "lib/fields/space/mesh_joints.hpp"
#include "lib/fields/space/mesh_layers.hpp"
#include "lib/fields/space/patch_table.hpp"
#include "lib/fields/space/repeated_end.hpp"

namespace trajfield::fields {

template <class List, class Make>
int Space::find(Part part, const Shape& shape, int direction, List& list, Make make) {
    const std::tuple key{part, shape, direction};
    if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
    list.push_back(make());
    return numbers_[key] = static_cast<int>(list.size()) - 1;
}

const Grid& Space::grid(const Shape& shape) {
    const auto known = grids_.find(shape);
    return (known != grids_.end() ? known : grids_.emplace(shape, find_grid(inputs_, shape, options_)).first)->second;
}

const Grid& Space::periodic_grid(const Shape& shape) {
    wholly_periodic_.insert(shape);
    return grid(shape);
}

void Space::require_equal_weights(const Shape& shape) {
    if (equally_weighted_.contains(shape)) return;
    // A single axis is as often a table, whose sorted column x is no coordinate.
    if (shape.size() < 2 || shape.size() > 3 || point_count(shape) == 0 || !options_.spacing.empty()) return;
    read_grid(inputs_, shape, {.axes = options_.axes.size() == shape.size() ? options_.axes : ""}).require_even_steps();
    equally_weighted_.insert(shape);
}

void Space::check_periods(std::size_t field) const {
    const auto known = grids_.find(inputs_.fields()[field].shape);
    if (known == grids_.end()) return;
    const auto& [shape, own] = *known;
    for (std::size_t n = 0; n < own.axes.size(); ++n) {
        if (own.axes[n].is_periodic || wholly_periodic_.contains(shape)) refuse_repeated_end(inputs_, field, own, n);
    }
}

Box Space::box(const Shape& shape) {
    if (inputs_.is_element_shape(shape)) return mesh().box();
    Box box;
    for (const GridAxis& axis : grid(shape).axes) {
        box.low[axis.direction] = std::min(axis.at(0), axis.at(axis.size - 1));
        box.high[axis.direction] = std::max(axis.at(0), axis.at(axis.size - 1));
    }
    return box;
}

int Space::find_groups(Grouping grouping, const Shape& shape, int direction) {
    if (grouping == Grouping::shared_points)
        return find(Part::shared_points, shape, 0, groups_,
                    [&] { return find_shared_points(mesh(), options_.periodic); });
    const bool are_planes = grouping == Grouping::planes;
    return find(are_planes ? Part::planes : Part::lines, shape, direction, groups_, [&] {
        if (!inputs_.is_element_shape(shape))
            return are_planes ? grid(shape).planes(direction) : grid(shape).lines(direction);
        if (direction >= mesh().shape().dimensions) throw InputError("the mesh is 2-D, so it has no z; give x or y");
        needs_still_mesh_ = true;
        return are_planes ? find_planes(mesh(), direction) : find_lines(mesh(), direction);
    });
}

int Space::find_stencil(const Shape& shape, int direction) {
    return find(Part::stencil, shape, direction, stencils_,
                [&] { return Stencil(*grid(shape).along(direction), options_.stencil); });
}

Generator Space::along_element_axis(int axis, std::function<double(std::int64_t, int)> value) const {
    return [shape = mesh().shape(), axis, value = std::move(value)](Range points, double* out) {
        const std::int64_t size = shape.point_count();
        const std::int64_t stride = stride_of(shape, axis);
        for (std::int64_t element = points.begin / size; element < points.end / size; ++element, out += size) {
            for (int i = 0; i < shape.lx; ++i) std::fill_n(out + i * stride, stride, value(element, i));
            for (std::int64_t p = shape.lx * stride; p < size; p += shape.lx * stride)
                std::copy_n(out, shape.lx * stride, out + p);
        }
    };
}

int Space::place_in_element(int axis) {
    return find(Part::place_in_element, {}, axis, generators_, [&] {
        const std::vector<double> nodes = element_rule(mesh().shape().lx, mesh().elements().points).nodes;
        return along_element_axis(axis, [nodes](std::int64_t, int i) { return nodes[i]; });
    });
}

int Space::outer_side(int axis) {
    if (outer_faces_.empty()) outer_faces_ = find_outer_faces(mesh(), options_.periodic);
    return find(Part::outer_side, {}, axis, generators_, [&] {
        return along_element_axis(axis, [this, axis, last = mesh().shape().lx - 1](std::int64_t element, int i) {
            const int faces = outer_faces_[element] >> 2 * axis;
            return i == 0 ? -(faces & 1) : i == last ? faces >> 1 & 1 : 0;
        });
    });
}

int Space::coordinate(const Shape& shape, int direction) {
    return find(Part::coordinate, shape, direction, generators_, [&] {
        return [&axis = *grid(shape).along(direction)](Range points, double* out) {
            for (std::int64_t p = points.begin; p < points.end; ++p) *out++ = axis.at(p / axis.stride % axis.size);
        };
    });
}

int Space::sample_index(const Shape& shape, int direction) {
    return find(Part::sample_index, shape, direction, generators_, [&] {
        return [this, &axis = *grid(shape).along(direction)](Range points, double* out) {
            for (std::int64_t p = points.begin; p < points.end; ++p)
                *out++ = axis.index_of(samples->at(p)[axis.direction]);
        };
    });
}

}  // namespace trajfield::fields
