#pragma once

#include "kernels/sensors/strips.hpp"
#include "lib/run/context.hpp"
#include "lib/run/staging.hpp"
#include "lib/sensors/plan.hpp"
#include "lib/sensors/sampler.hpp"
#include "lib/sensors/subtotals.hpp"

namespace trajfield::sensors {

/// These and a result's or a field's name make the name of a record. One of values is a stretch of its result, row
/// after row. The other has the first step, and a node, at which the field is not finite.
inline constexpr std::string_view values_record = "values/";
inline constexpr std::string_view non_finite_record = "non_finite/";

/// Runs a pass, any stretch of frames at a time, and gives its results as they come.
class Sweep {
public:
    /// `subtotals` are by group.
    Sweep(const Job& job, Pass& pass, const Plan& plan, std::span<Subtotals> subtotals, Progress& progress,
          Context& context);
    ~Sweep() { pass_.series.release_scratch(); }
    Sweep(const Sweep&) = delete;
    Sweep& operator=(const Sweep&) = delete;

    const Pass& pass() const { return pass_; }

    /// Takes a section through some frames, counted within the pass. If it `finishes`, the reductions follow.
    void run(std::size_t section, Range rows, bool finishes, const RecordSink& sink);

    /// Brings the subtotals up to date. Until then, those of the last tile stay on the device for more frames.
    void save();

private:
    struct OpenTile {
        std::size_t section;
        const Parts& parts;
        Tile tile;
        std::vector<Series::Piece> pieces = {};
        std::array<std::int64_t, 2> frame_counts{};  ///< By group.

        std::int64_t sensor_count() const;
    };

    void open(std::size_t section, const Parts& parts, std::int64_t first_row);
    void read_strips(Range& rows);
    void read_batches(Range rows, const RecordSink& sink);
    void take(std::size_t group, const Frames& frames, Range rows, const RecordSink& sink);
    void finish_group(std::size_t group, const RecordSink& sink);
    void note_non_finite(std::size_t group);
    std::int64_t parcel_values() const;

    template <class Produce>
    void send(const Result& result, Range rows, Range sensors, const RecordSink& sink, Produce produce);

    const Job& job_;
    Pass& pass_;
    const Plan& plan_;
    std::span<Subtotals> subtotals_;
    Stream& stream_;
    Progress& progress_;
    Timings& timings_;
    Pacer pacer_;
    Buffer<Line> lines_;
    Buffer<float> shifted_;
    std::optional<LineFilter> filter_;
    std::deque<Sampler> samplers_;
    std::deque<Reductions> reductions_;
    std::unique_ptr<OpenTile> open_;
    std::unique_ptr<Strips> strips_;  ///< Until a batch cannot be read so. Only then does `inflow_` take any memory.
    Inflow inflow_;
    Outflow outflow_;
    std::optional<std::array<std::int64_t, 2>> non_finite_;  ///< Step and node.
};

}  // namespace trajfield::sensors
