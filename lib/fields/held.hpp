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

    /// Warns if times repeat or are spaced unevenly, since that bears on time statistics.
    void warn_of_times() const;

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

    /// How many snapshots the statistics have taken in this sweep, and how many the whole series gives them.
    std::int64_t seen_count() const { return seen_count_; }
    void set_seen_count(std::int64_t count) { seen_count_ = count; }
    std::int64_t distinct_count() const { return std::ranges::count(is_new_, true); }

private:
    struct Running {
        Running(const Stripes& own, io::StoreRoom& room)
            : stripes(own), values(own.own_count(), "a time statistic", room) {}

        Stripes stripes;
        io::Store<double> values;
    };

    void put_pairs(Id job, Range points, const double* indices, const double* values);
    void evaluate();

    const Graph& graph_;
    const Inputs& inputs_;
    ThreadPool& pool_;
    Ranks& ranks_;
    std::int64_t sort_bytes_;
    std::vector<Id> live_numbers_;
    std::vector<Partial> numbers_;  ///< By node.
    std::map<Id, Pairs> pairs_;
    std::map<Id, Running> running_;
    std::vector<bool> is_new_;  ///< By snapshot: whether no earlier one has its time.
    std::int64_t seen_count_ = 0;
    bool has_statistics_ = false;
    std::int64_t snapshot_ = 0;
};

}  // namespace trajfield::fields
