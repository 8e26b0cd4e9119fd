#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "kernels/sensors/reductions.hpp"
#include "lib/run/budget.hpp"
#include "lib/sensors/job.hpp"
#include "lib/sensors/series.hpp"
#include "lib/sensors/tiles.hpp"

namespace trajfield::sensors {

/// The results that share a mask.
struct Group {
    const Mask* mask;
    std::vector<Result*> results;
    ReductionPlan reductions;
};

/// One sweep through a field: tile after tile, and within a tile batch after batch of frames.
struct Pass {
    Pass(const Job& job, std::string field_name, io::Steps used_frames);

    std::string field;
    io::Steps frames;
    std::optional<int> shifted_axis;
    Series series;
    std::vector<Group> groups;  ///< The sensors and the whole domain, or just one of those.
};

/// One for each field, and one that reads only the last frame for each `final`. Sets the results' units.
/// Throws if the lines that a shift needs were not recorded.
std::deque<Pass> make_passes(Job& job);

/// How a pass is cut to fit its budget. It has no bearing on the results.
struct Plan {
    /// The most that any tile has.
    struct Sizes {
        std::int64_t width = 0;
        std::int64_t lines = 0;
        std::int64_t list_bytes = 0;             ///< On the host, of its nodes and how to read them.
        std::array<std::int64_t, 2> sensors{};   ///< By group.
        std::array<std::int64_t, 2> gathered{};  ///< Those of them that need offsets.
    };

    std::vector<std::vector<MaskPart>> tiles;  ///< A part for each group.
    Sizes most;
    std::int64_t batch_frames = 0;   ///< Batches are cut at multiples of this in the recording.
    std::int64_t slot_frames = 0;    ///< The most that one then has.
    std::int64_t parcel_values = 0;  ///< Results leave the device in pieces of this size.
    std::int64_t readers = 0;
};

/// Nothing if no cut fits.
std::optional<Plan> make_plan(const Job& job, const Pass& pass, const Budget& budget, int threads);
void log_plan(const Job& job, const Pass& pass, const Plan& plan);

}  // namespace trajfield::sensors
