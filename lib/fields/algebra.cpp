#include "lib/fields/algebra.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>

#include "kernels/runtime/error.hpp"

namespace trajfield::fields {

Algebra::Algebra(Graph& graph, const Inputs& inputs, std::vector<double> spacing)
    : graph_(graph), inputs_(inputs), spacing_(std::move(spacing)), missing_(graph) {
    const auto found = std::ranges::find_if(inputs.fields(), &Field::on_elements);
    if (found != inputs.fields().end()) element_shape_ = found->shape;
}

Id Algebra::input(std::size_t field) {
    inputs_.require(field);
    const Field& found = inputs_.fields()[field];
    const bool is_real = io::is_real(found.type);
    Id id = graph_.add({.kind = Kind::input,
                        .type = found.is_boolean ? Type::condition : Type::real,
                        .shape = point_count(found.shape) == 1 ? std::nullopt : std::optional(found.shape),
                        .number = static_cast<std::int64_t>(field),
                        .varies = found.varies && inputs_.snapshot_count() > 1,
                        .real_bytes = is_real ? static_cast<int>(io::size_of(found.type)) : 0});
    if (found.may_be_missing) id = missing_.unmark(id);
    if (is_real || found.is_boolean) return id;
    return *integer_inputs_.insert(graph_.compute(Op::exact, {id}, Type::integer)).first;
}

Id Algebra::time() {
    return graph_.add({.kind = Kind::time, .varies = inputs_.snapshot_count() > 1});
}

Id Algebra::real(Id id) {
    if (graph_[id].op == Op::exact) id = graph_[id].operands[0];  // A real may be rounded.
    return graph_[id].type == Type::real ? id : graph_.compute(Op::copy, {id});
}

Id Algebra::is_nan(Id id) {
    const Id value = missing_.replaced(real(id), NAN);
    return compute(Op::unequal, {value, value});
}

Id Algebra::is_finite(Id id) {
    return compute(Op::less, {compute(Op::abs, {missing_.replaced(real(id), NAN)}), graph_.constant(HUGE_VAL)});
}

std::int64_t Algebra::known_integer(Id id) const {
    const Node& node = graph_[id];
    if (node.kind != Kind::constant || node.type != Type::integer || std::isnan(node.value)) {
        throw InputError("expected a whole number that is known before any field is read, such as 2 or size(u) - 1");
    }
    return static_cast<std::int64_t>(node.value);
}

/// A comparison would take the NaN of an undefined integer for false, and `where` for true.
Id Algebra::unless_undefined(Id result, Id operand) {
    if (!graph_[operand].may_be_undefined || graph_[operand].type == Type::real) return result;
    const Id zero_or_nan = graph_.compute(Op::subtract, {operand, operand}, Type::integer);
    return graph_.compute(Op::subtract, {result, zero_or_nan}, graph_[result].type);
}

Id Algebra::compute(Op op, std::vector<Id> operands) {
    Type type = Type::condition;
    for (std::size_t i = op == Op::where ? 1 : 0; i < operands.size(); ++i)
        type = std::max(type, graph_[operands[i]].type);
    // Taking an offset from a rounded integer would leave mostly the error.
    const bool may_cancel = op == Op::add || op == Op::subtract || op == Op::modulo;
    switch (op) {
        case Op::less:
        case Op::at_most:
        case Op::equal:
        case Op::unequal:
            return unless_undefined(unless_undefined(graph_.compute(op, operands, Type::condition), operands[0]),
                                    operands[1]);
        case Op::where:
            return unless_undefined(graph_.compute(op, operands, type), operands[0]);
        case Op::min:
        case Op::max:
        case Op::abs:
        case Op::sign:
            return graph_.compute(op, operands, type);
        case Op::negate:
        case Op::add:
        case Op::subtract:
        case Op::multiply:
        case Op::quotient:
        case Op::modulo:
            break;
        default:
            type = Type::real;
    }
    for (Id& id : operands) {
        if (type == Type::real && !may_cancel && integer_inputs_.contains(id)) id = real(id);
    }
    const Id result = graph_.compute(op, operands);
    // A constant such as 10**20 is meant as a real.
    if (type == Type::real || !(std::abs(graph_[result].value) < 0x1p53)) return result;
    return graph_.compute(Op::exact, {result}, Type::integer);
}

/// Small whole powers are products: those are quicker, and exact for integers.
Id Algebra::power(Id base, Id exponent) {
    const Node node = graph_[exponent];
    const bool whole = graph_[base].type != Type::real && node.type != Type::real;
    if (node.kind == Kind::constant && node.value == 0.5) return compute(Op::sqrt, {base});
    if (node.kind != Kind::constant || !(node.value >= 1 && node.value <= (whole ? 64 : 4)) ||
        node.value != std::floor(node.value)) {
        return compute(Op::pow, {base, exponent});
    }
    const Id factor = whole ? base : real(base);
    Id product = factor;
    for (int n = 1; n < node.value; ++n) product = compute(Op::multiply, {product, factor});
    return product;
}

Id Algebra::logical(Op op, const std::vector<Id>& conditions) {
    if (std::ranges::any_of(conditions, [this](Id id) { return graph_[id].type != Type::condition; })) {
        throw InputError("and, or and not take conditions; compare a number first, as in k != 0");
    }
    return compute(op, conditions.size() == 1 ? std::vector{conditions[0], integer(0)} : conditions);
}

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
    const Id place = graph_.add({Kind::place, {least(id, greatest)}, Type::integer});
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
                field != nullptr ? io::is_real(field->type) && !field->may_be_missing
                                 : node.kind == Kind::statistic && node.number != static_cast<int>(Moment::weight);
            if (!is_smooth) return std::nullopt;
            moved[part] = graph_.add({Kind::resampled, {part}, Type::real, node.shape});
        }
    }
    return moved.at(id);
}

Shape Algebra::grid_shape() const {
    if (element_shape_) return *element_shape_;
    std::optional<Shape> shape;
    for (const Field& field : inputs_.fields()) {
        if (point_count(field.shape) == 1) continue;
        if (shape && *shape != field.shape)
            throw InputError("the inputs differ in shape; integrate a field, as in fill(u, 1)");
        shape = field.shape;
    }
    return shape.value_or(Shape{1});
}

Id Algebra::integral(Id id) {
    if (!graph_[id].shape) id = graph_.spread(id, grid_shape());
    if (on_elements(id)) {
        if (!spacing_.empty()) spdlog::info("--spacing does not apply to an integral over spectral elements");
        return weighted_sum(id);
    }
    require_mesh(id);
    const Shape shape = shape_of(id);
    if (spacing_.empty()) {
        throw InputError(
            "an integral over [{}] points needs a mesh; give --mesh FILE for spectral elements, or "
            "--spacing for a uniform grid",
            fmt::join(shape, ", "));
    }
    if (spacing_.size() != 1 && spacing_.size() != shape.size()) {
        throw InputError(
            "--spacing has {} values but the field has the shape [{}]; give one for each axis, or one for all",
            spacing_.size(), fmt::join(shape, ", "));
    }
    double cell = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) cell *= spacing_[axis % spacing_.size()];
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
    if (missing_.of(id)) return compute(Op::divide, {total, weighted_sum(present(id))});
    if (!on_elements(id)) return compute(Op::divide, {total, integer(point_count(shape_of(id)))});
    const Id mass = geometry(Kind::mass);
    const bool is_resampled = inputs_.elements()->points == ElementPoints::uniform && on_gll_points(id);
    return compute(Op::divide, {total, sum(is_resampled ? on_gll_points(mass).value() : mass)});
}

std::vector<Id> Algebra::coordinates() {
    if (!inputs_.elements() || inputs_.elements()->coordinates.empty()) {
        throw InputError(
            "this needs a mesh of spectral elements, and no input has one; name a field file that holds "
            "the coordinates with --mesh");
    }
    if (!inputs_.elements()->points_fault.empty()) throw InputError("{}", inputs_.elements()->points_fault);
    std::vector<Id> ids;
    for (const std::size_t field : inputs_.elements()->coordinates) ids.push_back(input(field));
    return ids;
}

Id Algebra::geometry(Kind kind) {
    return graph_.add({kind, coordinates(), Type::real, element_shape_});
}

Id Algebra::derivative(Id id, int axis) {
    std::vector<Id> operands = coordinates();
    id = graph_.spread(id, *element_shape_);
    if (axis >= std::ssize(operands)) return graph_.spread(graph_.constant(0), *element_shape_);
    operands.insert(operands.begin(), id);
    Node node{.kind = Kind::derivative, .operands = operands, .shape = element_shape_, .number = axis};
    const Id slope = graph_.add(node);
    const std::optional<Id> missing = missing_.of(id);
    if (!missing) return slope;
    // A slope is missing wherever a NaN at the missing points would reach.
    const Id probe = graph_.compute(Op::where, {*missing, graph_.constant(NAN), graph_.constant(0)});
    node.operands[0] = graph_.spread(probe, *element_shape_);
    const Id reached = graph_.add(node);
    return missing_where(graph_.compute(Op::unequal, {reached, reached}, Type::condition), slope);
}

Id Algebra::pairs(Id target, Id indices, Id values, const Indexing& indexing) {
    if (graph_[indices].type == Type::condition) {
        throw InputError("expected indices, not a condition; where(condition, a, b) chooses point by point");
    }
    const Shape shape = shape_of(indices);
    return graph_.add({.kind = Kind::pairs,
                       .operands = {graph_.spread(indices, shape), graph_.spread(values, shape)},
                       .type = graph_[values].type,
                       .shape = shape_of(target),
                       .number = indexing.base,
                       .origin = indexing.origin});
}

Id Algebra::view(Kind kind, Id pairs) {
    const Node& node = graph_[pairs];
    return graph_.add({kind, {pairs}, kind == Kind::hit ? Type::condition : node.type, node.shape});
}

/// The indices are sorted, so that one pass over the source answers them all, and the answers are sorted back.
Id Algebra::gather(Id source, Id indices, const Indexing& indexing) {
    const Shape shape = shape_of(indices);
    const Type type = graph_[source].type;
    const Id requests = pairs(source, indices, index(shape), indexing);
    const auto pick = [&](Id from, Type as) {
        const Id answers = graph_.add({Kind::picked, {graph_.spread(from, shape_of(source)), requests}, as, shape});
        const Id gathered = view(Kind::last, answers);
        return graph_[indices].shape ? gathered : graph_.compute(Op::copy, {reduce(Kind::least, gathered)}, as);
    };
    const std::optional<Id> missing = missing_.of(source);
    const Id values = pick(missing_.replaced(source, 0), type);
    return missing ? missing_where(pick(*missing, Type::condition), values) : values;
}

Id Algebra::scatter(Id target, Id indices, Id values, bool adds, const Indexing& indexing) {
    const Id all = pairs(target, indices, missing_.replaced(values, 0), indexing);
    if (adds) return compute(Op::add, {target, view(Kind::total, all)});
    Id last = view(Kind::last, all);
    if (const auto missing = missing_.of(values))
        last = missing_where(view(Kind::last, pairs(target, indices, *missing, indexing)), last);
    return compute(Op::where, {view(Kind::hit, all), last, target});
}

Id Algebra::masked_copy(Id target, Id indices, Id source, const Indexing& indexing) {
    const Id requests = pairs(target, indices, index(shape_of(indices)), indexing);
    return compute(Op::where, {view(Kind::hit, requests), source, target});
}

}  // namespace trajfield::fields
