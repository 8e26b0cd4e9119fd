#include "lib/fields/algebra.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>

#include "kernels/runtime/error.hpp"

namespace trajfield::fields {

Algebra::Algebra(Graph& graph, const Inputs& inputs, std::vector<double> spacing)
    : graph_(graph), inputs_(inputs), spacing_(std::move(spacing)) {
    const auto found = std::ranges::find_if(inputs.fields(), &Field::on_elements);
    if (found != inputs.fields().end()) element_shape_ = found->shape;
}

Id Algebra::input(std::size_t field) {
    inputs_.require(field);
    const Field& found = inputs_.fields()[field];
    const bool is_real = io::is_real(found.type);
    const Id id = graph_.add({.kind = Kind::input,
                              .type = found.is_boolean ? Type::condition : Type::real,
                              .shape = point_count(found.shape) == 1 ? std::nullopt : std::optional(found.shape),
                              .number = static_cast<std::int64_t>(field),
                              .varies = found.varies && inputs_.snapshot_count() > 1,
                              .real_bytes = is_real ? static_cast<int>(io::size_of(found.type)) : 0});
    return is_real || found.is_boolean ? id : graph_.compute(Op::exact, {id}, Type::integer);
}

Id Algebra::time() {
    return graph_.add({.kind = Kind::time, .varies = inputs_.snapshot_count() > 1});
}

Id Algebra::real(Id id) {
    if (graph_[id].op == Op::exact) id = graph_[id].operands[0];  // A real may be rounded.
    return graph_[id].type == Type::real ? id : graph_.compute(Op::copy, {id});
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
        const bool is_checked_input = graph_[id].op == Op::exact && graph_[graph_[id].operands[0]].kind == Kind::input;
        if (type == Type::real && is_checked_input) id = real(id);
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

Id Algebra::sum(Id id) {
    const Id total = reduce(Kind::sum, id);
    if (graph_[id].type == Type::real) return total;
    if (graph_[id].type == Type::condition) return graph_.compute(Op::copy, {total}, Type::integer);
    // No part of the sum can have been rounded if even that of the magnitudes is exact.
    const Id magnitudes = graph_.compute(Op::exact, {reduce(Kind::sum, compute(Op::abs, {id}))});
    return graph_.compute(Op::min, {total, magnitudes}, Type::integer);
}

Id Algebra::extreme(Id id, bool greatest) {
    if (point_count(shape_of(id)) == 0) {
        spdlog::warn("an empty field has no {} value, and gives NaN", greatest ? "greatest" : "least");
        return graph_.constant(std::numeric_limits<double>::quiet_NaN());
    }
    const Id least = reduce(Kind::least, greatest ? graph_.compute(Op::negate, {id}) : id);
    return graph_.compute(greatest ? Op::negate : Op::copy, {least}, graph_[id].type);
}

Id Algebra::place_of_extreme(Id id, bool greatest) {
    if (point_count(shape_of(id)) == 0) throw InputError("an empty field has no least or greatest value");
    const Id least = graph_[extreme(id, greatest)].operands[0];
    return graph_.add({Kind::place, {least}, Type::integer});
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
        if (!spacing_.empty()) spdlog::warn("--spacing does not apply to an integral over spectral elements");
        return weighted_sum(id);
    }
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
    return reduce(Kind::sum, on_elements(id) ? compute(Op::multiply, {id, geometry(Kind::mass)}) : real(id));
}

Id Algebra::mean(Id id) {
    const Id total = weighted_sum(id);
    return compute(Op::divide,
                   {total, on_elements(id) ? sum(geometry(Kind::mass)) : integer(point_count(shape_of(id)))});
}

std::vector<Id> Algebra::coordinates() {
    if (!inputs_.elements() || inputs_.elements()->coordinates.empty()) {
        throw InputError(
            "this needs a mesh of spectral elements, and no input has one; name a field file that holds "
            "the coordinates with --mesh");
    }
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
    return graph_.add({.kind = Kind::derivative, .operands = operands, .shape = element_shape_, .number = axis});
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
    const Id answers = graph_.add({Kind::picked, {graph_.spread(source, shape_of(source)), requests}, type, shape});
    const Id gathered = view(Kind::last, answers);
    return graph_[indices].shape ? gathered : extreme(gathered, false);
}

Id Algebra::scatter(Id target, Id indices, Id values, bool adds, const Indexing& indexing) {
    const Id all = pairs(target, indices, values, indexing);
    if (adds) return compute(Op::add, {target, view(Kind::total, all)});
    return compute(Op::where, {view(Kind::hit, all), view(Kind::last, all), target});
}

Id Algebra::masked_copy(Id target, Id indices, Id source, const Indexing& indexing) {
    const Id requests = pairs(target, indices, index(shape_of(indices)), indexing);
    return compute(Op::where, {view(Kind::hit, requests), source, target});
}

Id Algebra::running(Id id, int moment) {
    return graph_.add({.kind = Kind::running, .shape = graph_[id].shape, .number = 2 * id + moment, .varies = true});
}

/// Both moments follow Welford (1962), whose variance does not suffer from a large mean.
Id Algebra::time_mean(Id id) {
    if (inputs_.snapshot_count() == 1) {
        throw InputError(
            "a time statistic needs a series, and the inputs are one snapshot; give more files, or --time-axis 0 if "
            "the first axis is time");
    }
    if (!graph_[id].varies) return real(id);
    const Id before = running(id, 0);
    const Id seen = graph_.add({.kind = Kind::snapshots_seen, .varies = true});
    const Id after = compute(Op::add, {before, compute(Op::divide, {compute(Op::subtract, {id, before}), seen})});
    return graph_.add({Kind::statistic, {after, before}, Type::real, graph_[id].shape});
}

Id Algebra::time_variance(Id id) {
    const Id mean = time_mean(id);
    if (!graph_[id].varies) return graph_.compute(Op::subtract, {id, id});
    const auto offset = [&](int from) { return compute(Op::subtract, {id, graph_[mean].operands[from]}); };
    const Id before = running(id, 1);
    const Id seen = graph_.add({.kind = Kind::snapshots_seen, .varies = true});
    const Id change = compute(Op::subtract, {compute(Op::multiply, {offset(0), offset(1)}), before});
    const Id after = compute(Op::add, {before, compute(Op::divide, {change, seen})});
    return graph_.add({Kind::statistic, {after, before, mean}, Type::real, graph_[id].shape});
}

}  // namespace trajfield::fields
