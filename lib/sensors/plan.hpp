#pragma once

#include <optional>
#include <vector>

#include "lib/run/budget.hpp"
#include "lib/sensors/passes.hpp"

namespace trajfield::sensors {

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

    std::vector<std::vector<Parts>> tiles;  ///< By section.
    Sizes most;
    std::int64_t batch_frames = 0;   ///< Batches are cut at multiples of this in the recording.
    std::int64_t slot_frames = 0;    ///< The most that one then has.
    std::int64_t parcel_values = 0;  ///< Results leave the device in pieces of this size.
    std::int64_t readers = 0;
    std::int64_t strip_frames = 0;  ///< Of a batch that is read in strips; 0 if none can be.
};

/// Nothing if no cut fits.
std::optional<Plan> make_plan(const Job& job, const Pass& pass, const Budget& budget, const Stream& stream);
void log_plan(const Job& job, const Pass& pass, const Plan& plan);

}  // namespace trajfield::sensors
