#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/fields/graph.hpp"
#include "lib/fields/inputs.hpp"

namespace trajfield::fields {

/// How a mask counts, and where the script uses it.
struct Indexing {
    std::int64_t base = 0;
    std::string origin;
};

/// Adds the language's operations on numbers and fields to a graph, and knows their types. Throws `InputError` for
/// operands that do not suit.
class Algebra {
public:
    Algebra(Graph& graph, const Inputs& inputs, std::vector<double> spacing);

    Graph& graph() const { return graph_; }
    const Inputs& inputs() const { return inputs_; }

    Id input(std::size_t field);
    Id time();
    Id integer(std::int64_t value) { return graph_.constant(static_cast<double>(value), Type::integer); }
    Id real(Id id);

    /// The value of an integer that is known without reading any field.
    std::int64_t known_integer(Id id) const;

    /// The shape of a field. A single number counts as a field of one point.
    Shape shape_of(Id id) const { return graph_[id].shape.value_or(Shape{1}); }

    /// A pointwise operation, with the type that follows from those of its operands.
    Id compute(Op op, std::vector<Id> operands);
    Id power(Id base, Id exponent);
    Id logical(Op op, const std::vector<Id>& conditions);

    Id sum(Id id);
    Id extreme(Id id, bool greatest);
    Id place_of_extreme(Id id, bool greatest);
    Id integral(Id id);

    /// The sum and the mean that are mass-weighted on spectral elements, and plain elsewhere.
    Id weighted_sum(Id id);
    Id mean(Id id);

    /// `Kind::mass` or `Kind::jacobian`.
    Id geometry(Kind kind);
    Id derivative(Id id, int axis);

    Id index(const Shape& shape) { return graph_.add({Kind::index, {}, Type::integer, shape}); }
    Id gather(Id source, Id indices, const Indexing& indexing);
    Id scatter(Id target, Id indices, Id values, bool adds, const Indexing& indexing);
    Id masked_copy(Id target, Id indices, Id source, const Indexing& indexing);

    Id time_mean(Id id);
    Id time_variance(Id id);

private:
    bool on_elements(Id id) const { return element_shape_ && graph_[id].shape == element_shape_; }
    Id unless_undefined(Id result, Id operand);
    std::vector<Id> coordinates();
    Shape grid_shape() const;
    Id reduce(Kind kind, Id id);
    Id pairs(Id target, Id indices, Id values, const Indexing& indexing);
    Id view(Kind kind, Id pairs);
    Id running(Id id, int moment);

    Graph& graph_;
    const Inputs& inputs_;
    std::vector<double> spacing_;
    std::optional<Shape> element_shape_;
};

}  // namespace trajfield::fields
