#pragma once

#include <future>
#include <map>
#include <vector>

#include "kernels/fields/geometry.hpp"
#include "lib/fields/courier.hpp"
#include "lib/fields/element_points.hpp"
#include "lib/fields/lanes.hpp"
#include "lib/fields/plan.hpp"
#include "lib/fields/schedule.hpp"
#include "lib/run/context.hpp"

namespace trajfield::fields {

/// Runs the sweeps' passes within the budget, and hands their results to the courier. `ranks` go in step, each with its
/// own points.
class Engine {
public:
    Engine(const Graph& graph, const std::vector<Id>& roots, const std::vector<Sweep>& sweeps, const Inputs& inputs,
           Courier& courier, Ranks& ranks, Context& context, Budget budget);

    Held& held() { return held_; }
    Progress& progress() { return progress_; }

    /// Does what is the same for all of a sweep's snapshots. Any of those may follow, in rising order.
    void begin_sweep(int number);
    void visit(int number, Range snapshots);

private:
    struct LaneBatch;

    std::vector<Runnable*> list_passes(const Ranks& ranks);
    void compile(const Stream& stream);
    void run(const Runnable& run);
    template <class Action>
    void timed(const char* stage, double amount, const char* unit, Action action);
    void read(const LaneBatch& batch) const;
    void compute(const LaneBatch& batch) const;
    void prepare_geometry(const Pass& pass);
    ElementPoints points_of(Id geometry) const;
    GeometryJob geometry_job(const LaneBatch& batch, const std::vector<Id>& ids) const;
    void deliver(const LaneBatch& batch, std::int64_t number);

    const Graph& graph_;
    const std::vector<Sweep>& sweeps_;
    const Inputs& inputs_;
    Courier& courier_;
    Context& context_;
    std::map<const Pass*, Runnable> runnables_;
    std::map<ElementPoints, Geometry> geometries_;
    std::optional<GllResampler> resampler_;
    double total_points_ = 0;
    std::vector<Runnable*> passes_;
    std::shared_future<void> compiled_;  ///< Meanwhile the lanes get their memory and read their first batches.
    LanePlan plan_;
    Lanes lanes_;
    Held held_;
    Progress progress_;
};

}  // namespace trajfield::fields
