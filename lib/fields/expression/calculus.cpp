// The derivatives, surface integrals, interpolation and spectra of `Algebra`.

#include <algorithm>

#include "kernels/fields/geometry.hpp"
#include "lib/fields/expression/algebra.hpp"

namespace trajfield::fields {

std::vector<Id> Algebra::coordinates() {
    std::vector<Id> ids;
    for (const std::size_t field : space_.mesh().elements().coordinates) ids.push_back(input(field));
    return ids;
}

Id Algebra::geometry(Kind kind) {
    return graph_.add({kind, coordinates(), Type::real, element_shape_});
}

Id Algebra::generated(int generator, const Shape& shape) {
    return graph_.add({.kind = Kind::generated, .shape = shape, .number = generator});
}

Id Algebra::stored(Id id) {
    return graph_.add({Kind::stored, {id}, Type::real, graph_[id].shape});
}

bool Algebra::on_grid(Id id) const {
    return graph_[id].shape ? !is_spectral(id) : !element_shape_;
}

std::optional<Id> Algebra::grid_coordinate(int direction) {
    if (element_shape_ || !common_shape()) return std::nullopt;
    const Shape shape = grid_shape();
    const GridAxis* axis = shape.size() > 3 ? nullptr : space_.grid(shape).along(direction);
    if (axis == nullptr || axis->size == 1 || !axis->is_known()) return std::nullopt;
    space_.grid(shape).require_directions("a coordinate");
    return generated(space_.coordinate(shape, direction), shape);
}

int Algebra::dimensions(Id id) {
    if (!on_grid(id)) return space_.mesh().shape().dimensions;
    const Grid& grid = space_.grid(graph_[id].shape ? *graph_[id].shape : grid_shape());
    return 1 + std::ranges::max(grid.axes, {}, &GridAxis::direction).direction;
}

Id Algebra::element_derivative(Id id, int direction) {
    std::vector<Id> operands = coordinates();
    operands.insert(operands.begin(), graph_.spread(id, *element_shape_));
    return graph_.add({.kind = Kind::derivative, .operands = operands, .shape = element_shape_, .number = direction});
}

Id Algebra::grid_derivative(Id id, int direction) {
    const Node node = graph_[id];
    // Neighbours come straight from the file, unless that would decode chunks again or take many small reads.
    const bool is_read_again = node.kind == Kind::input && inputs_.fields()[node.number].grain == 1 &&
                               space_.grid(*node.shape).along(direction)->uneven.empty();
    return graph_.add({.kind = Kind::grid_derivative,
                       .operands = {is_read_again ? id : stored(id)},
                       .shape = node.shape,
                       .number = space_.find_stencil(*node.shape, direction)});
}

Id Algebra::derivative(Id id, int direction) {
    const bool is_on_grid = on_grid(id);
    const Shape shape = !is_on_grid ? space_.mesh().elements().field_shape() : graph_[id].shape.value_or(Shape{});
    if (!graph_[id].shape && is_on_grid) return graph_.constant(0);
    id = graph_.spread(id, shape);
    if (is_on_grid) {
        space_.grid(shape).require_spacing("a derivative");
        space_.grid(shape).require_directions("a derivative");
    }
    const GridAxis* axis = is_on_grid ? space_.grid(shape).along(direction) : nullptr;
    if (is_on_grid ? axis == nullptr || axis->size == 1 : direction >= dimensions(id))
        return graph_.spread(graph_.constant(0), shape);

    const auto slope_of = [&](Id field) {
        if (is_on_grid) return grid_derivative(field, direction);
        const Id slope = element_derivative(field, direction);
        if (!space_.options().average_faces) return slope;
        const int groups = space_.find_groups(Space::Grouping::shared_points, shape, 0);
        return expand(plain_group_mean(slope, groups), groups);
    };
    const std::optional<Id> missing = missing_.of(id);
    if (!missing) return slope_of(id);
    // A slope is missing wherever a NaN at the missing points would reach.
    const Id nan_there = graph_.compute(Op::where, {*missing, graph_.constant(NAN), graph_.constant(0)});
    const Id reached = slope_of(graph_.spread(nan_there, shape));
    return missing_where(graph_.compute(Op::unequal, {reached, reached}, Type::condition), slope_of(id));
}

/// A face across an element's axis is a level set of the place along that axis. So the gradient of the place is normal
/// to it, and the gradient's length turns the mass into an area.
Algebra::OuterFaces Algebra::outer_faces(int axis) {
    const Mesh mesh = space_.mesh();
    const Id side = generated(space_.outer_side(axis), *element_shape_);
    const Id place = generated(space_.place_in_element(axis), *element_shape_);
    OuterFaces faces{graph_.compute(Op::unequal, {side, integer(0)}, Type::condition)};
    for (int d = 0; d < mesh.shape().dimensions; ++d) faces.normal.push_back(element_derivative(place, d));
    const Id size = vector_length(faces.normal);
    const Id scale = graph_.compute(Op::divide, {side, size});
    for (Id& component : faces.normal) component = graph_.compute(Op::multiply, {component, scale});
    const double end_weight = element_rule(mesh.shape().lx, mesh.elements().points).weights[0];
    faces.area = graph_.compute(
        Op::multiply, {graph_.compute(Op::multiply, {geometry(Kind::mass), size}), graph_.constant(1 / end_weight)});
    return faces;
}

Id Algebra::vector_length(const std::vector<Id>& vector) {
    Id sum = graph_.compute(Op::multiply, {vector[0], vector[0]});
    for (const Id part : std::span(vector).subspan(1))
        sum = graph_.compute(Op::add, {sum, graph_.compute(Op::multiply, {part, part})});
    return graph_.compute(Op::sqrt, {sum});
}

std::vector<Id> Algebra::normal() {
    if (!normal_.empty()) return normal_;
    std::vector<Id> sum = outer_faces(0).normal;
    for (int axis = 1; axis < std::ssize(sum); ++axis) {
        const std::vector<Id> more = outer_faces(axis).normal;
        for (std::size_t d = 0; d < sum.size(); ++d) sum[d] = graph_.compute(Op::add, {sum[d], more[d]});
    }
    const Id size = graph_.compute(Op::max, {vector_length(sum), graph_.constant(1e-300)});
    for (const Id part : sum) normal_.push_back(graph_.compute(Op::divide, {part, size}));
    return normal_;
}

Id Algebra::surface_integral(Id id, std::optional<Id> condition) {
    const int axes = space_.mesh().shape().dimensions;
    if (condition && graph_[*condition].type != Type::condition)
        throw InputError("expected a condition that chooses the faces, such as y < 1e-6");
    Id terms = graph_.constant(0);
    for (int axis = 0; axis < axes; ++axis) {
        const OuterFaces faces = outer_faces(axis);
        // A point on an edge has another normal for each of its faces.
        const auto on_these_faces = [&](Id field) {
            std::map<Id, Id> replacements;
            for (std::size_t d = 0; d < normal_.size(); ++d) replacements[normal_[d]] = faces.normal[d];
            const auto is_computed = [](const Node& node) { return node.shape && node.kind == Kind::compute; };
            return graph_.spread(graph_.replace(field, replacements, is_computed), *element_shape_);
        };
        Id counts = faces.is_on_one;
        if (condition) {
            const Id at_points = on_these_faces(missing_.replaced(*condition, 0));
            const Id chosen = graph_.add({.kind = Kind::face_condition,
                                          .operands = {graph_.compute(Op::copy, {at_points})},
                                          .shape = element_shape_,
                                          .number = axis});
            counts = graph_.compute(Op::min, {counts, chosen}, Type::condition);
        }
        const Id term = graph_.compute(Op::multiply, {on_these_faces(missing_.replaced(real(id), 0)), faces.area});
        terms = graph_.compute(Op::add, {terms, graph_.compute(Op::where, {counts, term, graph_.constant(0)})});
    }
    return reduce(Kind::sum, terms);
}

Id Algebra::at_samples(Id id) {
    require_mesh(id);
    const Shape shape{space_.samples->count()};
    if (on_elements(id)) return graph_.add({Kind::interpolated, {missing_.replaced(real(id), NAN)}, Type::real, shape});

    // On a grid it is linear along each axis, between the nodes that gathers fetch.
    const Id values = missing_.replaced(real(id), NAN);
    const Grid& grid = space_.grid(shape_of(id));
    const auto apply = [this](Op op, Id a, Id b) { return graph_.compute(op, {a, b}); };
    const std::function<Id(std::size_t, Id)> between_nodes = [&](std::size_t n, Id node) {
        if (n == grid.axes.size()) return gather(values, node, {});
        const GridAxis& axis = grid.axes[n];
        const Id index = generated(space_.sample_index(grid.shape, axis.direction), shape);
        const Id is_inside = graph_.compute(Op::equal, {index, index}, Type::condition);
        const auto at_index = [&](Op rounding) {
            Id i = graph_.compute(Op::where, {is_inside, graph_.compute(rounding, {index}), integer(0)});
            if (axis.is_periodic) i = apply(Op::modulo, i, integer(axis.size));
            return between_nodes(n + 1, apply(Op::add, node, apply(Op::multiply, i, integer(axis.stride))));
        };
        const Id low = at_index(Op::floor);
        const Id share = apply(Op::subtract, index, graph_.compute(Op::floor, {index}));
        const Id high = axis.size == 1 ? low : at_index(Op::ceil);
        return apply(Op::add, low, apply(Op::multiply, share, apply(Op::subtract, high, low)));
    };
    return between_nodes(0, integer(0));
}

Id Algebra::spectrum(Id id) {
    if (!graph_[id].shape || is_spectral(id)) {
        throw InputError("a spectrum needs a field on a uniform grid, not {}",
                         graph_[id].shape ? "on spectral elements" : "a single number");
    }
    const Shape shape{space_.periodic_grid(shape_of(id)).shells().count()};
    // The copy makes it float64.
    return graph_.add({Kind::spectrum, {graph_.compute(Op::copy, {real(id)})}, Type::real, shape});
}

Id Algebra::at_first_snapshot(Id id) {
    const auto varies = [](const Node& node) { return node.varies; };
    std::map<Id, Id> replacements;
    for (const Id part : graph_.reach({id}, varies)) {
        Node node = graph_[part];
        if (!node.varies || !node.operands.empty()) continue;
        node.varies = false;
        node.value = 1;  // This tells it from the node that varies.
        replacements[part] = graph_.add(node);
    }
    return graph_.replace(id, replacements, varies);
}

}  // namespace trajfield::fields
