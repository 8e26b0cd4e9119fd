#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "kernels/fields/operations.hpp"

namespace trajfield::fields {

/// A node's position in its graph. Operands come before the nodes that use them.
using Id = int;
using Shape = std::vector<std::int64_t>;

std::int64_t point_count(const Shape& shape);

/// All are held as doubles. Each type includes those before it.
enum class Type { condition, integer, real };

enum class Kind {
    constant,
    input,  ///< `number` is the field.
    time,
    snapshot_weight,  ///< In the time statistics.
    snapshots_seen,   ///< The weight of those so far, this one included, over the weight of this one.
    index,
    compute,
    single,  ///< Its operand as float32, for a `keep`.

    resampled,  ///< An input or what a job left, taken from equidistant points to the GLL points.

    // On spectral elements. The last operands are the coordinates.
    mass,
    jacobian,
    derivative,  ///< Of the first operand, along the axis `number`.

    // Jobs: each is known only after a pass over its first operand.
    sum,
    least,
    pairs,      ///< Indices, which count from `number`, into this node's shape, and values to go with them.
    picked,     ///< Of a field and pairs that ask for its points: pairs of the asker and the answer.
    statistic,  ///< Of a new value and the `running` one that it replaces at each snapshot: what is left in the end.
                ///< `number` is its `Moment`.
    keep,       ///< Its operands are written out.

    // What jobs leave behind.
    place,    ///< Of a `least`.
    hit,      ///< Of pairs: whether any has the point's index,
    last,     ///< the value of the last that has,
    total,    ///< or the sum of all that have.
    running,  ///< Starts at 0. `number` tells one from another.
};

/// A variance has its mean as a third operand. A mean of points that may be missing has their weights as one.
enum class Moment { mean, variance, weight };

/// A single number or a field.
struct Node {
    Kind kind;
    std::vector<Id> operands = {};
    Type type = Type::real;
    std::optional<Shape> shape = {};  ///< None for a single number.
    Op op = Op::copy;
    std::int64_t number = 0;
    double value = 0;         ///< Of a constant.
    std::string origin = {};  ///< Of pairs: where they stand in the script, for the message about a bad index.

    // These follow from the operands.
    bool varies = false;            ///< From one snapshot to the next.
    int sweep = 0;                  ///< How often the whole series must have been read before this can be known.
    int real_bytes = 0;             ///< Of the widest real input that it is made of, point by point.
    bool may_be_undefined = false;  ///< An integer or a condition that is NaN if an integer behind it is not exact.

    bool is_job() const { return kind >= Kind::sum && kind <= Kind::keep; }
    bool is_geometry() const { return kind >= Kind::mass && kind <= Kind::derivative; }
    bool is_reduction() const { return kind == Kind::sum || kind == Kind::least; }
};

/// All that the statements compute. What is written twice is there once.
class Graph {
public:
    static constexpr int max_nodes = 16384;

    /// Throws `InputError` past `max_nodes`.
    Id add(Node node);

    Id constant(double value, Type type = Type::real);

    /// Single numbers go with any shape. Throws `InputError` if the shapes of fields differ.
    Id compute(Op op, std::vector<Id> operands, Type type = Type::real);

    /// A field of this shape, from a single number or from a field that has it already.
    Id spread(Id id, const Shape& shape);

    const Node& operator[](Id id) const { return nodes_[id]; }

    /// The node whose values have to be read for this one: itself, unless it is resampled.
    Id as_stored(Id id) const { return nodes_[id].kind == Kind::resampled ? nodes_[id].operands[0] : id; }

    Id size() const { return static_cast<Id>(nodes_.size()); }

    /// The roots and, in order, all that they are made of. The operands of a node count if it `passes`.
    template <class Passes>
    std::vector<Id> reach(const std::vector<Id>& roots, Passes passes) const {
        std::vector<char> reached(nodes_.size());
        for (const Id root : roots) reached[root] = 1;
        std::vector<Id> ids;
        for (Id id = size() - 1; id >= 0; --id) {
            if (reached[id] == 0) continue;
            ids.push_back(id);
            if (!passes(nodes_[id])) continue;
            for (const Id operand : nodes_[id].operands) reached[operand] = 1;
        }
        return {ids.rbegin(), ids.rend()};
    }

    std::vector<Id> reach(const std::vector<Id>& roots) const {
        return reach(roots, [](const Node&) { return true; });
    }

private:
    using Key = std::tuple<Kind, std::vector<Id>, Type, std::optional<Shape>, Op, std::int64_t, std::uint64_t>;

    std::vector<Node> nodes_;
    std::map<Key, Id> known_;
};

}  // namespace trajfield::fields
