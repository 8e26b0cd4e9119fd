#include "lib/fields/engine.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>

#include "kernels/fields/geometry.hpp"
#include "kernels/fields/totals.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/fields/held.hpp"
#include "lib/fields/lanes.hpp"
#include "lib/fields/plan.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::fields {
namespace {

/// Joins the batches' partial results in their order, whichever is done first.
class OrderedTotals {
public:
    explicit OrderedTotals(const Program& program) : totals_(program) {}

    void add(std::int64_t batch, std::span<const Partial> partials) {
        waiting_.try_emplace(batch, partials.begin(), partials.end());
        while (const auto entry = waiting_.extract(next_)) {
            totals_.add(entry.mapped());
            ++next_;
        }
    }

    std::vector<Partial> results() const { return totals_.results(); }

private:
    Totals totals_;
    std::map<std::int64_t, std::vector<Partial>> waiting_;
    std::int64_t next_ = 0;
};

/// One batch in its lane.
struct Work {
    const Runnable& run;
    Lane& lane;
    Range points;
    BatchLayout layout;

    template <class T = std::byte>
    T* on_host(std::int64_t offset) const {
        return reinterpret_cast<T*>(lane.memory.host() + offset);
    }

    double* on_device(Id id) const {
        return reinterpret_cast<double*>(lane.memory.device() + layout.offsets[run.pass.slot_of(id, false)]);
    }
};

class Engine {
public:
    Engine(const Graph& graph, const std::vector<Id>& roots, const std::vector<Sweep>& sweeps, const Inputs& inputs,
           Report& report, Context& context, Budget& budget)
        : graph_(graph),
          inputs_(inputs),
          report_(report),
          context_(context),
          passes_(list_passes(sweeps)),
          compiled_(std::async(std::launch::async, [this, &stream = context.stream()] { compile(stream); })),
          plan_(plan_lanes(passes_, context.stream(), budget)),
          lanes_(context.stream(), plan_.count, plan_.bytes_each),
          held_(graph, roots, inputs, context.pool(), budget.host()),
          progress_(context.progress("field-math", total_points_, "points")) {
        spdlog::debug("{} pass{}, in {} lane{} of {}", passes_.size(), passes_.size() == 1 ? "" : "es", plan_.count,
                      plan_.count == 1 ? "" : "s", format_bytes(static_cast<double>(plan_.bytes_each)));
        held_.warn_of_times();
    }

    void run(const Sweep& sweep, int number) {
        held_.begin_snapshot(0);
        for (const Pass& pass : sweep.first) run(runnables_.at(&pass));
        report_.record(held_, number, false);
        for (std::int64_t snapshot = 0; sweep.visits_snapshots && snapshot < inputs_.snapshot_count(); ++snapshot) {
            check_interrupt();
            held_.begin_snapshot(snapshot);
            for (const Pass& pass : sweep.repeated) run(runnables_.at(&pass));
            report_.record(held_, number, true);
            held_.end_snapshot(sweep.statistics);
        }
    }

private:
    std::vector<Runnable*> list_passes(const std::vector<Sweep>& sweeps) {
        std::vector<Runnable*> all;
        const auto add = [&](const std::vector<Pass>& passes, std::int64_t times) {
            for (const Pass& pass : passes) {
                all.push_back(&runnables_.try_emplace(&pass, pass, graph_, inputs_).first->second);
                total_points_ += static_cast<double>(all.back()->points) * static_cast<double>(times);
                const bool has_geometry = !pass.stages.back().geometry.empty();
                if (has_geometry && !geometry_) geometry_.emplace(context_.stream(), inputs_.elements()->shape);
            }
        };
        for (const Sweep& sweep : sweeps) {
            add(sweep.first, 1);
            add(sweep.repeated, inputs_.snapshot_count());
        }
        return all;
    }

    void compile(const Stream& stream) {
        const Stopwatch watch;
        context_.pool().parallel_for(std::ssize(passes_), [&](std::int64_t n) {
            Runnable& run = *passes_[n];
            for (std::size_t stage = 0; stage < run.kernels.size(); ++stage) {
                const Program& program = run.pass.stages[stage].program;
                if (!program.steps.empty()) run.kernels[stage] = make_kernel(stream, program);
            }
        });
        context_.timings().add("compile", watch.seconds());
    }

    void run(const Runnable& run) {
        const Pass& pass = run.pass;
        const Range all{0, run.points};
        OrderedTotals totals(pass.stages.back().program);
        std::mutex mutex;
        lanes_.run(all.piece_count(run.batch_points), [&](Lane& lane, std::int64_t batch) {
            const Range points = all.piece(batch, run.batch_points);
            const Work work{run, lane, points, {pass, points.size(), run.tile_points}};
            timed("read", static_cast<double>(work.layout.read_bytes), "B", [&] { read(work); });
            compiled_.get();
            timed("compute", static_cast<double>(points.size()), "points", [&] { compute(work); });
            deliver(work, batch);
            const std::size_t partials = points.piece_count(run.tile_points) * pass.reductions.size();
            const std::lock_guard lock(mutex);
            totals.add(batch, {work.on_host<Partial>(work.layout.partials), partials});
            progress_.advance(static_cast<double>(points.size()));
        });
        if (geometry_) {
            if (const auto bad = geometry_->first_bad_element(context_.stream())) inputs_.refuse_element(*bad);
        }
        for (const Id job : pass.deliveries) held_.finish(job, context_.timings());
        held_.set(pass.reductions, totals.results());
    }

    /// The lanes work side by side, so each adds only its share.
    template <class Action>
    void timed(const char* stage, double amount, const char* unit, Action action) {
        const Stopwatch watch;
        action();
        context_.timings().add(stage, watch.seconds() / plan_.count, amount, unit);
    }

    void read(const Work& work) const {
        const bool shares = work.run.has_large_chunks() && plan_.count < context_.pool().size();
        std::vector<Target> targets;
        for (std::size_t slot = 0; slot < work.run.pass.arrays.size(); ++slot) {
            const auto [id, role, is_double] = work.run.pass.arrays[slot];
            if (role != Array::Role::read) continue;
            if (graph_[id].kind == Kind::input) {
                targets.push_back({static_cast<std::size_t>(graph_[id].number),
                                   is_double ? io::ElementType::float64 : io::ElementType::float32,
                                   work.on_host(work.layout.offsets[slot]), shares ? &context_.pool() : nullptr,
                                   plan_.scratch_bytes_each});
            } else {
                held_.read(id, work.points, work.on_host<double>(work.layout.offsets[slot]));
            }
        }
        if (!targets.empty()) inputs_.read(held_.snapshot(), work.points, targets, work.lane.scratch);
    }

    void compute(const Work& work) const {
        const auto& [run, lane, points, layout] = work;
        std::vector<void*> arrays(layout.offsets.size());
        for (std::size_t slot = 0; slot < arrays.size(); ++slot)
            arrays[slot] = lane.memory.device() + layout.offsets[slot];
        std::vector<double> uniforms(run.pass.uniforms.size());
        std::ranges::transform(run.pass.uniforms, uniforms.begin(), [this](Id id) { return held_.number(id).value; });
        std::byte* results = lane.memory.device() + layout.partials;

        lane.memory.upload(lane.stream, layout.read_bytes);
        for (std::size_t stage = 0; stage < run.kernels.size(); ++stage) {
            const std::vector<Id>& geometry = run.pass.stages[stage].geometry;
            if (!geometry.empty()) geometry_->run(lane.stream, geometry_job(work, geometry));
            if (!run.kernels[stage]) continue;
            run.kernels[stage]->run(lane.stream,
                                    {points, run.tile_points, arrays, uniforms, reinterpret_cast<Partial*>(results)});
        }
        lane.stream.copy(work.on_host(layout.partials), results, layout.bytes - layout.partials);
        lane.stream.synchronize();
    }

    GeometryJob geometry_job(const Work& work, const std::vector<Id>& ids) const {
        const Pass& pass = work.run.pass;
        const auto values = [&](Id id) {
            return PointValues{work.on_device(id), pass.arrays[pass.slot_of(id, false)].is_double};
        };
        const ElementShape shape = inputs_.elements()->shape;
        GeometryJob job{};
        job.elements = {work.points.begin / shape.point_count(), work.points.end / shape.point_count()};
        std::ranges::transform(std::span(graph_[ids[0]].operands).last(shape.dimensions), job.coordinates.begin(),
                               values);
        std::map<Id, Gradient> gradients;
        for (const Id id : ids) {
            const Node& node = graph_[id];
            if (node.kind == Kind::derivative) {
                gradients[node.operands[0]].field = values(node.operands[0]);
                gradients[node.operands[0]].along[node.number] = work.on_device(id);
            } else {
                (node.kind == Kind::mass ? job.mass : job.jacobian) = work.on_device(id);
            }
        }
        for (const auto& [field, gradient] : gradients) job.gradients.push_back(gradient);
        return job;
    }

    void deliver(const Work& work, std::int64_t batch) {
        const Pass& pass = work.run.pass;
        for (const Id job : pass.deliveries) {
            std::vector<PointValues> operands;
            for (const Id id : graph_[job].operands) {
                const std::size_t slot = pass.slot_of(id, true);
                if (slot == pass.arrays.size()) break;
                operands.push_back({work.on_host(work.layout.offsets[slot]), pass.arrays[slot].is_double});
            }
            if (graph_[job].kind != Kind::keep) {
                held_.deliver(job, work.points, operands);
                continue;
            }
            // A pass has at most one such job.
            report_.inspect(job, held_.snapshot(), work.points, operands);
            lanes_.in_turn(batch, [&] { report_.write(job, held_.snapshot(), work.points, operands); });
        }
    }

    const Graph& graph_;
    const Inputs& inputs_;
    Report& report_;
    Context& context_;
    std::map<const Pass*, Runnable> runnables_;
    std::optional<Geometry> geometry_;
    double total_points_ = 0;
    std::vector<Runnable*> passes_;
    std::shared_future<void> compiled_;  ///< Meanwhile the lanes get their memory and read their first batches.
    LanePlan plan_;
    Lanes lanes_;
    Held held_;
    Progress progress_;
};

}  // namespace

void run_sweeps(const Graph& graph, const std::vector<Id>& roots, const std::vector<Sweep>& sweeps,
                const Inputs& inputs, Report& report, Context& context, Budget budget) {
    Engine engine(graph, roots, sweeps, inputs, report, context, budget);
    for (std::size_t number = 0; number < sweeps.size(); ++number) engine.run(sweeps[number], static_cast<int>(number));
}

}  // namespace trajfield::fields
