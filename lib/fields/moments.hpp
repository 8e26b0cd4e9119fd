#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/fields/held.hpp"
#include "lib/share/record.hpp"

namespace trajfield::fields {

/// The time statistics as totals, for processes that share the snapshots. The record "moments/K" is of some points of
/// the K-th series that the statements average. It holds doubles: the weight of the snapshots, the count of values that
/// were not finite behind a single number, the means, the variances if those are wanted, and each point's own weight if
/// points may be missing.
class Moments {
public:
    Moments(const Graph& graph, const std::vector<Id>& roots, Held& held);

    void give(const RecordSink& sink) const;
    void add(const Record& record);

    /// Throws unless each has had the whole series.
    void check_complete() const;

private:
    struct Series {
        std::string name;
        Range points;
        Id mean;
        std::optional<Id> variance = {};
        std::optional<Id> weights = {};
        std::int64_t added_weight = 0;  ///< Of the snapshots that came in records.
    };

    /// The snapshots that this process has taken itself are in all of them.
    std::int64_t weight_of(const Series& series) const {
        return held_.seen_weight() - most_added_ + series.added_weight;
    }

    Held& held_;
    std::vector<Series> series_;
    std::int64_t most_added_ = 0;
};

}  // namespace trajfield::fields
