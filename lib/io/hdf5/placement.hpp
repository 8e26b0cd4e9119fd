#pragma once

#include <hdf5.h>

#include <array>
#include <cstdint>
#include <vector>

#include "lib/io/hdf5/slab.hpp"

namespace trajfield::io::hdf5 {

/// Where the values of a tile lie in its block and in the output, counted in values.
class Placement {
public:
    Placement(const Tile& tile, const Shape& block, const Shape& out_shape) {
        std::int64_t block_pitch = 1;
        std::int64_t out_pitch = 1;
        for (std::size_t axis = block.size(); axis-- > 0;) {
            const Steps& steps = tile.part[axis];
            stored_.begin += (steps.start - tile.origin[axis]) * block_pitch;
            stored_.end += (steps.last() - tile.origin[axis]) * block_pitch;
            out_start_ += tile.place[axis] * out_pitch;
            if (steps.count > 1) add_loop({steps.count, steps.stride * block_pitch, out_pitch});
            block_pitch *= block[axis];
            out_pitch *= out_shape[axis];
        }
    }

    /// From the first value wanted of the block to the last.
    Range stored() const { return stored_; }
    std::int64_t out_start() const { return out_start_; }
    bool is_one_run() const { return loops_.size() == 1 && loops_[0].stored_step == 1; }

    /// Calls `visit(stored, stored_step, count, out)` for each run of the output; `stored` counts from the first
    /// wanted.
    template <class Visit>
    void for_each_row(Visit visit) const {
        const Loop row = loops_[0];
        std::array<std::int64_t, H5S_MAX_RANK + 1> index{};
        std::int64_t stored = 0;
        std::int64_t out = out_start_;
        for (std::size_t level = 0; level < loops_.size();) {
            visit(stored, row.stored_step, row.count, out);
            for (level = 1; level < loops_.size(); ++level) {
                const Loop& loop = loops_[level];
                const std::int64_t move = ++index[level] < loop.count ? 1 : 1 - loop.count;
                stored += move * loop.stored_step;
                out += move * loop.out_step;
                if (move == 1) break;
                index[level] = 0;
            }
        }
    }

private:
    struct Loop {
        std::int64_t count;
        std::int64_t stored_step;
        std::int64_t out_step;
    };

    /// Joins axes that continue one another, so that rows of three coordinates become one long row.
    void add_loop(Loop outer) {
        Loop& inner = loops_.back();
        if (inner.count == 1 && outer.out_step == 1) {
            inner = outer;
        } else if (outer.stored_step == inner.count * inner.stored_step &&
                   outer.out_step == inner.count * inner.out_step) {
            inner.count *= outer.count;
        } else {
            loops_.push_back(outer);
        }
    }

    std::vector<Loop> loops_{{1, 1, 1}};  ///< Innermost first; that one is dense in the output.
    Range stored_{0, 1};
    std::int64_t out_start_ = 0;
};

}  // namespace trajfield::io::hdf5
