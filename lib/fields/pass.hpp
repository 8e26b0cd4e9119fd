#pragma once

#include <cstddef>
#include <vector>

#include "kernels/fields/program.hpp"
#include "lib/fields/graph.hpp"

namespace trajfield::fields {

/// A node's values for one batch.
struct Array {
    /// Filled on the host before the batch runs, made and used on the device, or fetched for a job afterwards.
    enum class Role { read, between, fetched };

    Id node;
    Role role;
    bool is_double;
};

/// Derivatives cannot be taken point by point, so they part one program from the next.
struct Stage {
    std::vector<Id> geometry;  ///< Comes before the program.
    Program program;
};

/// Jobs that are done together, batch by batch, in one trip over the fields of one shape.
struct Pass {
    Shape shape;
    std::vector<Stage> stages;  ///< The last one's program serves the jobs.
    std::vector<Array> arrays;  ///< By slot, like the next two.
    std::vector<Id> uniforms;
    std::vector<Id> reductions;
    std::vector<Id> deliveries;  ///< The other jobs, which the host does with the fetched arrays.

    /// The size of `arrays` if there is none.
    std::size_t slot_of(Id node, bool fetched) const;
};

/// All the jobs must be ready, and go over one shape. Throws `InputError` if they need too many arrays.
Pass make_pass(const Graph& graph, const std::vector<Id>& jobs);

}  // namespace trajfield::fields
