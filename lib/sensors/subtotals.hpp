#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lib/sensors/passes.hpp"
#include "lib/share/record.hpp"

namespace trajfield::sensors {

/// The unfinished reductions of one group's sensors in one section, as the rows of a `ReductionPlan`. They wait here
/// between stretches of frames, and meet those of other processes. A run that is not divided never has any.
class Subtotals {
public:
    Subtotals(const Pass& pass, std::size_t group, io::StoreRoom& room);

    /// The most that they take.
    static std::int64_t bytes_for(const Pass& pass, std::size_t group);

    const std::string& record_name() const { return record_name_; }

    /// Both are for some sensors of a section, which are all the points of `reductions`. The second returns how many
    /// frames those have had, and leaves `reductions` alone if that is none.
    void save(std::size_t section, Range sensors, const Reductions& reductions, std::int64_t frame_count);
    std::int64_t restore(Range sensors, Reductions& reductions) const;

    /// When the section is finished.
    void drop() { held_.reset(); }

    void give(const RecordSink& sink) const;
    void add(const Record& record);

private:
    void hold(Range section);
    Range rows_of(Range sensors) const;

    const Pass& pass_;
    std::size_t group_;
    const ReductionPlan& plan_;
    std::string record_name_;
    io::StoreRoom& room_;
    std::int64_t piece_sensors_;
    std::unique_ptr<io::Store<double>> rows_;
    std::optional<Range> held_;  ///< The sensors of the section that they are of.
};

}  // namespace trajfield::sensors
