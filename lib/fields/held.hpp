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
#include "lib/run/timings.hpp"

namespace trajfield::fields {

/// All that jobs leave behind for later passes: single numbers, the pairs of gathers and scatters, and running
/// statistics. It lives on the host, whichever back end computes.
class Held {
public:
    /// What does not fit in `bytes` goes to temporary files.
    Held(const Graph& graph, const std::vector<Id>& roots, const Inputs& inputs, ThreadPool& pool, std::int64_t bytes);

    /// Warns if times repeat or are spaced unevenly, since that bears on time statistics.
    void warn_of_times() const;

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

    /// After the last batch.
    void finish(Id job, Timings& timings);
    void set(const std::vector<Id>& reductions, std::span<const Partial> totals);

private:
    void put_pairs(Id job, Range points, const double* indices, const double* values);
    void evaluate();

    const Graph& graph_;
    const Inputs& inputs_;
    ThreadPool& pool_;
    std::int64_t sort_bytes_;
    std::vector<Id> live_numbers_;
    std::vector<Partial> numbers_;  ///< By node.
    std::map<Id, Pairs> pairs_;
    std::map<Id, io::Store<double>> running_;
    std::vector<std::int64_t> seen_;  ///< By snapshot: the distinct times up to it, or 0 if its own came before.
    bool has_statistics_ = false;
    std::int64_t snapshot_ = 0;
};

}  // namespace trajfield::fields
