// The reductions of `Algebra` over the points of a field. They leave out the points that are missing.

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>
#include <map>

#include "kernels/runtime/error.hpp"
#include "lib/base/text.hpp"
#include "lib/fields/expression/algebra.hpp"

namespace trajfield::fields {

Id Algebra::reduce(Kind kind, Id id) {
    if (graph_[id].kind == Kind::constant) throw InputError("expected a field, not a constant; size(u) counts points");
    return graph_.add({kind, {graph_.spread(id, shape_of(id))}});
}

/// 1 at the points that are not missing. The node must have some that may be.
Id Algebra::present(Id id) {
    const Id is_there = graph_.compute(Op::equal, {missing_.of(id).value(), integer(0)}, Type::condition);
    return missing_.declare(graph_.spread(is_there, shape_of(id)), std::nullopt);
}

/// Whether all its points are missing.
std::optional<Id> Algebra::has_none(Id id) {
    if (!missing_.of(id)) return std::nullopt;
    return graph_.compute(Op::equal, {reduce(Kind::sum, present(id)), integer(0)}, Type::condition);
}

Id Algebra::missing_where(Id condition, Id result) {
    const Type type = graph_[result].type;
    // An integer that is NaN must be known as one that may be undefined.
    const Id value = missing_.declare(graph_.compute(Op::where, {condition, graph_.constant(NAN), result}), condition);
    return type == Type::real ? value : graph_.compute(Op::exact, {value}, type);
}

Id Algebra::sum(Id id) {
    const Id values = missing_.replaced(id, 0);
    Id total = reduce(Kind::sum, values);
    if (graph_[id].type == Type::condition) total = graph_.compute(Op::copy, {total}, Type::integer);
    if (graph_[id].type == Type::integer) {
        // No part of the sum can have been rounded if even that of the magnitudes is exact.
        const Id magnitudes = graph_.compute(Op::exact, {reduce(Kind::sum, compute(Op::abs, {values}))});
        total = graph_.compute(Op::min, {total, magnitudes}, Type::integer);
    }
    const std::optional<Id> is_empty = has_none(id);
    if (!is_empty) return total;
    // A sum of nothing is 0, but a time statistic is to leave it out.
    return missing_.declare(graph_.compute(Op::where, {*is_empty, integer(0), total}, graph_[total].type), is_empty);
}

Id Algebra::least(Id id, bool greatest) {
    const Id values = greatest ? graph_.compute(Op::negate, {id}) : id;
    return reduce(Kind::least, missing_.replaced(values, std::numeric_limits<double>::max()));
}

Id Algebra::extreme(Id id, bool greatest) {
    if (point_count(shape_of(id)) == 0) {
        spdlog::warn("an empty field has no {} value, and gives NaN", greatest ? "greatest" : "least");
        return graph_.constant(std::numeric_limits<double>::quiet_NaN());
    }
    const Id value = graph_.compute(greatest ? Op::negate : Op::copy, {least(id, greatest)}, graph_[id].type);
    const std::optional<Id> is_empty = has_none(id);
    return is_empty ? missing_where(*is_empty, value) : value;
}

Id Algebra::place_of_extreme(Id id, bool greatest) {
    if (point_count(shape_of(id)) == 0) throw InputError("an empty field has no least or greatest value");
    const Id place = graph_.add({Kind::index_of_least, {least(id, greatest)}, Type::integer});
    const std::optional<Id> is_empty = has_none(id);
    return is_empty ? missing_where(*is_empty, place) : place;
}

const Field* Algebra::lacking_mesh(Id id) const {
    const auto found = std::ranges::find_if(
        inputs_.fields(), [&](const Field& field) { return field.lacks_mesh && graph_[id].shape == field.shape; });
    return found == inputs_.fields().end() ? nullptr : &*found;
}

void Algebra::require_mesh(Id id) const {
    const Field* field = lacking_mesh(id);
    if (field == nullptr) return;
    for (const Id part : graph_.reach({id})) {
        const Node& node = graph_[part];
        if (node.kind == Kind::input && inputs_.fields()[node.number].lacks_mesh)
            field = &inputs_.fields()[node.number];
    }
    throw InputError(
        "{} lies on spectral elements, whose points differ in weight, and its file has no coordinates; pass a field "
        "file of the same run as --mesh. For the unweighted mean, write sum(a) / size(a)",
        field->source);
}

/// Quadrature on equidistant points is poor, so an integrand is worked out anew from its inputs' polynomials at the GLL
/// points. Gives nothing if it depends on what is no polynomial: a mask, an index, or a field with missing points.
std::optional<Id> Algebra::on_gll_points(Id id) {
    const auto is_worked_out = [](const Node& node) {
        return node.shape && (node.kind == Kind::compute || node.is_geometry());
    };
    std::map<Id, Id> moved;
    for (const Id part : graph_.reach({id}, is_worked_out)) {
        Node node = graph_[part];
        if (!node.shape) {
            moved[part] = part;
        } else if (is_worked_out(node)) {
            for (Id& operand : node.operands) operand = moved.at(operand);
            moved[part] = graph_.add(node);
        } else {
            const Field* field = node.kind == Kind::input ? &inputs_.fields()[node.number] : nullptr;
            const bool is_smooth =
                field != nullptr ? is_real(field->type) && !field->may_be_missing
                                 : node.kind == Kind::statistic && node.number != static_cast<int>(Moment::weight);
            if (!is_smooth) return std::nullopt;
            moved[part] = graph_.add({Kind::resampled, {part}, Type::real, node.shape});
        }
    }
    return moved.at(id);
}

Shape Algebra::grid_shape() const {
    if (const std::optional<Shape> shape = common_shape()) return *shape;
    throw InputError("the inputs differ in shape; integrate a field, as in fill(u, 1)");
}

/// The shape of all inputs but for single numbers and the coordinates along a grid's axes.
std::optional<Shape> Algebra::common_shape() const {
    if (element_shape_) return element_shape_;
    std::size_t rank = 0;
    for (const Field& field : inputs_.fields()) rank = std::max(rank, field.shape.size());
    std::optional<Shape> shape;
    for (const Field& field : inputs_.fields()) {
        if (point_count(field.shape) == 1 || (is_among(field.name, "x y z") && field.shape.size() < rank)) continue;
        if (shape && *shape != field.shape) return std::nullopt;
        shape = field.shape;
    }
    return shape.value_or(Shape{1});
}

Id Algebra::integral(Id id) {
    const std::vector<double>& spacing = space_.options().spacing;
    if (!graph_[id].shape) id = graph_.spread(id, grid_shape());
    if (on_elements(id)) {
        if (!spacing.empty()) spdlog::info("--spacing does not apply to an integral over spectral elements");
        return weighted_sum(id);
    }
    require_mesh(id);
    const Shape shape = shape_of(id);
    double cell = 1;
    if (spacing.size() == 1 || spacing.size() == shape.size()) {
        for (std::size_t axis = 0; axis < shape.size(); ++axis) cell *= spacing[axis % spacing.size()];
    } else if (shape.size() > 3 || point_count(shape) == 0) {
        throw InputError("an integral over [{}] points needs --spacing, with one value for each axis or one for all",
                         fmt::join(shape, ", "));
    } else {
        cell = space_.grid(shape).cell_volume();
    }
    return compute(Op::multiply, {weighted_sum(id), graph_.constant(cell)});
}

Id Algebra::weighted_sum(Id id) {
    require_mesh(id);
    if (!on_elements(id)) return sum(real(id));
    const Id terms = compute(Op::multiply, {id, geometry(Kind::mass)});
    return sum(inputs_.elements()->points == ElementPoints::uniform ? on_gll_points(terms).value_or(terms) : terms);
}

Id Algebra::mean(Id id) {
    const Id total = weighted_sum(id);
    if (!on_elements(id)) space_.require_equal_weights(shape_of(id));
    if (missing_.of(id)) return compute(Op::divide, {total, weighted_sum(present(id))});
    if (!on_elements(id)) return compute(Op::divide, {total, integer(point_count(shape_of(id)))});
    const Id mass = geometry(Kind::mass);
    const bool is_resampled = inputs_.elements()->points == ElementPoints::uniform && on_gll_points(id);
    return compute(Op::divide, {total, sum(is_resampled ? on_gll_points(mass).value() : mass)});
}

}  // namespace trajfield::fields
