#pragma once

#include <functional>
#include <map>

#include "lib/fields/report.hpp"
#include "lib/fields/stripes.hpp"
#include "lib/share/record.hpp"

namespace trajfield::fields {

/// Takes results to the report, which may be in another process.
///
/// Where processes share the snapshots, those that vary travel as records. "numbers" has one snapshot, as
/// `Report::numbers_of` gives it. "fields/NAME" has some points of all the fields that are written together with NAME,
/// counted through the series: first each component that is a double, then each that is a float.
class Courier {
public:
    Courier(const Graph& graph, const Results& results, Report& report, Ranks& ranks)
        : graph_(graph), results_(results), report_(report), ranks_(ranks) {}

    /// From now on results go to this sink, or with null to the first rank's report again.
    void divert(const RecordSink* sink) { sink_ = sink; }

    void send_numbers(const Held& held, int sweep, bool varying);

    /// One batch of a `keep` job. `in_turn` must run its argument in the order of the batches.
    void send_fields(Id job, std::int64_t snapshot, Range points, std::span<const PointValues> operands,
                     const Stripes& stripes, const std::function<void(const std::function<void()>&)>& in_turn);

    double bytes_per_snapshot() const;

    /// For the records of the first sweep. The second throws unless all have come.
    void take(const Record& record);
    void check_complete();

private:
    std::int64_t point_bytes(Id job) const;
    std::string record_name(Id job) const;
    Ranks::Bytes pack(Id job, Range places, std::span<const PointValues> operands) const;
    void unpack(Id job, std::int64_t snapshot, Range points, std::span<const std::byte> bytes);

    const Graph& graph_;
    const Results& results_;
    Report& report_;
    Ranks& ranks_;
    const RecordSink* sink_ = nullptr;
    std::int64_t snapshots_taken_ = 0;
    std::map<Id, std::int64_t> points_taken_;
};

}  // namespace trajfield::fields
