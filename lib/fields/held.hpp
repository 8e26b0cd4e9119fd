#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "kernels/fields/geometry.hpp"
#include "kernels/fields/program.hpp"
#include "lib/fields/graph.hpp"
#include "lib/fields/inputs.hpp"
#include "lib/fields/pairs.hpp"
#include "lib/fields/stripes.hpp"
#include "lib/run/timings.hpp"

namespace trajfield::fields {

/// All that jobs leave behind for later passes: single numbers, the pairs of gathers and scatters, and running
/// statistics. It lives on the host, whichever back end computes. Each of several ranks has all the numbers and pairs,
/// but the statistics of its own points alone.
class Held {
public:
    /// What does not fit in `bytes` goes to temporary files.
    Held(const Graph& graph, const std::vector<Id>& roots, const Inputs& inputs, ThreadPool& pool, Ranks& ranks,
         std::int64_t bytes);

    void begin_sweep();
    void begin_snapshot(std::int64_t snapshot);

    /// Adds the snapshot to these statistics of single numbers.
    void end_snapshot(const std::vector<Id>& statistics);

    std::int64_t snapshot() const { return snapshot_; }

    /// A single number, and the most values that were not finite in any one reduction behind it.
    const Partial& number(Id id) const { return numbers_[id]; }

    /// Of a field that a job has left. Like `deliver`, for any thread.
    void read(Id id, Range points, double* values) const;

    /// Does a job's part for one batch, given its operands. Throws `InputError` for a bad index.
    void deliver(Id job, Range points, std::span<const PointValues> operands);

    /// Before a pass's first batch, and after its last. All ranks call them.
    void prepare(Id job);
    void finish(Id job, Timings& timings);
    void set(const std::vector<Id>& reductions, std::span<const Partial> own_totals);

    /// For processes that share the snapshots: a time statistic as it stands, at some points or for a single number.
    std::vector<double> statistic(Id id, Range points) const;
    void set_statistic(Id id, Range points, std::span<const double> values, std::int64_t non_finite);

    /// The weight of the snapshots that the statistics have taken in this sweep, and that of the whole series.
    std::int64_t seen_weight() const { return seen_weight_; }
    void set_seen_weight(std::int64_t weight) { seen_weight_ = weight; }
    std::int64_t total_weight() const;

private:
    struct Running {
        Running(const Stripes& own, io::StoreRoom& room)
            : stripes(own), values(own.own_count(), "a time statistic", room) {}

        Stripes stripes;
        io::Store<double> values;
    };

    void put_pairs(Id job, Range points, const double* indices, const double* values);
    void evaluate();
    std::int64_t weight() const { return inputs_.weights()[snapshot_]; }

    const Graph& graph_;
    const Inputs& inputs_;
    ThreadPool& pool_;
    Ranks& ranks_;
    std::int64_t sort_bytes_;
    std::vector<Id> live_numbers_;
    std::vector<Partial> numbers_;  ///< By node.
    std::map<Id, Pairs> pairs_;
    std::map<Id, Running> running_;
    std::int64_t seen_weight_ = 0;
    std::int64_t snapshot_ = 0;
};

}  // namespace trajfield::fields
