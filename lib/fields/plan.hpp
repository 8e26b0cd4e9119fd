#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/fields/kernel.hpp"
#include "lib/fields/inputs.hpp"
#include "lib/fields/pass.hpp"
#include "lib/fields/stripes.hpp"
#include "lib/run/budget.hpp"

namespace trajfield::fields {

/// Where the arrays of a batch lie in a lane's memory, so that one copy takes them in and one brings them back.
struct BatchLayout {
    BatchLayout(const Pass& pass, std::int64_t points, std::int64_t tile_points);

    std::vector<std::int64_t> offsets;  ///< By slot.
    std::int64_t read_bytes = 0;        ///< From the start.
    std::int64_t partials = 0;          ///< What is fetched starts with these, and goes on to the end.
    std::int64_t bytes = 0;
};

/// A pass with its kernels, and how it is cut.
struct Runnable {
    Runnable(const Pass& described, const Graph& graph, const Inputs& inputs, const Ranks& ranks);

    const Pass& pass;
    std::vector<std::unique_ptr<Kernel>> kernels;  ///< By stage; null where it has no program.
    Stripes stripes;
    std::int64_t points;  ///< This rank's.
    std::int64_t tile_points;
    std::int64_t grain = 1;          ///< The largest among the inputs that it reads.
    std::int64_t scratch_bytes = 0;  ///< Of each thread that reads them.
    std::int64_t batch_points = 0;

    bool has_large_chunks() const { return grain > tile_points; }
};

struct LanePlan {
    int count;
    std::int64_t bytes_each;
    std::int64_t scratch_bytes_each;  ///< If chunks are large and lanes few, the pool decodes for them within this.
};

/// Sets the passes' batch sizes, and takes the lanes from the budget. Throws if it does not hold even one.
LanePlan plan_lanes(const std::vector<Runnable*>& passes, const Stream& stream, Budget& budget);

}  // namespace trajfield::fields
