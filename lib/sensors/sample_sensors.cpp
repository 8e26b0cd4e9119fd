#include "lib/sensors/sample_sensors.hpp"

#include <spdlog/spdlog.h>

#include <map>

#include "kernels/runtime/error.hpp"
#include "lib/sensors/intensity.hpp"
#include "lib/sensors/sweep.hpp"

namespace trajfield::sensors {
namespace {

std::vector<std::string> input_files(const Options& options) {
    std::vector<std::string> files = options.input.paths;
    for (const std::string& other : {options.input.recorded_mask, options.mask.file, options.mask.points_file}) {
        if (!other.empty()) files.push_back(other);
    }
    for (std::string& file : files) file = io::hdf5::split_dataset_path(file).file;
    return files;
}

/// Known before the input is open, so that the device can start meanwhile.
bool may_need_fft(const Options& options) {
    const auto is_derived = [](Record record) { return record.quantity >= Quantity::intensity; };
    const auto is_shifted = [](const std::string& field) { return field.ends_with(kwave::non_staggered); };
    return std::ranges::any_of(options.records, is_derived) || std::ranges::any_of(options.fields, is_shifted) ||
           std::ranges::any_of(options.field_records, [&](const FieldRecord& flag) {
               return is_derived(flag.record) || is_shifted(flag.field);
           });
}

void log_job(const Job& job) {
    const Grid& grid = job.grid();
    const Index inside = grid.interior().size;
    spdlog::info("grid of {}{}; {} sensor{} of {} recorded; {} frame{}, from step {} to {}",
                 format_size(grid.whole.size),
                 inside == grid.whole.size ? "" : fmt::format(", or {} without the PML", format_size(inside)),
                 job.sensors().size(), job.sensors().size() == 1 ? "" : "s", job.recording().layout().size(),
                 job.steps().count, job.steps().count == 1 ? "" : "s", job.steps().start, job.steps().last());
}

void report_non_finite(const std::map<std::string, NonFinite>& by_field, const Job& job, io::Outputs& outputs) {
    for (const auto& [field, found] : by_field) {
        const std::string where =
            job.recording().is_placed() ? job.grid().quote(found.node) : fmt::format("sensor {}", found.node + 1);
        spdlog::warn("{} is not finite (NaN or Inf), first at step {}, at {}; the simulation may have diverged", field,
                     found.step, where);
        outputs.add_attributes("/", {{field + "_first_non_finite_step", found.step}});
    }
}

/// A plan for each pass. `budget` loses what the stores keep of it.
std::vector<Plan> make_plans(const Job& job, const std::deque<Pass>& passes, const Intensities& intensities,
                             Report& report, Budget& budget, int threads) {
    std::vector<Plan> plans;
    const auto plan_within = [&](const Budget& some) {
        plans.clear();
        if (!intensities.fits(some)) return false;
        for (const Pass& pass : passes) {
            std::optional<Plan> plan = make_plan(job, pass, some, threads);
            if (!plan) return false;
            plans.push_back(*std::move(plan));
        }
        return true;
    };
    budget.take_host(report.store_bytes());
    if (plan_within(budget)) return plans;
    budget.take_host(-report.store_bytes());
    if (!plan_within(budget)) {
        throw Error("the memory budget is too small for these results{}; {}",
                    may_need_fft(job.options()) ? ", whose transforms need whole lines of the grid or series" : "",
                    budget.advice(plan_within));
    }
    report.move_stores_to_disk();
    return plans;
}

}  // namespace

void run(const Options& options, Context& context) {
    io::Outputs outputs(context.settings().outputs, input_files(options), context.pool());
    context.start_device(may_need_fft(options) ? load_gpu_fft : nullptr);
    Job job(options, context.host_budget());
    std::deque<Pass> passes = make_passes(job);
    log_job(job);

    Budget budget = context.budget();
    // Most of what the masks lead to is yet to come.
    budget.take_host((job.sensors().nodes.run_count() + job.recording().layout().nodes.run_count()) *
                     NodeList::bytes_per_run / 2);
    Report report(job, outputs, context, budget);
    Intensities intensities(job);
    const std::vector<Plan> plans = make_plans(job, passes, intensities, report, budget, context.pool().size());
    for (std::size_t i = 0; i < plans.size(); ++i) {
        log_plan(job, passes[i], plans[i]);
        for (const Group& group : passes[i].groups) {
            for (Result* result : group.results) {
                if (plans[i].tiles.size() > 1 && result->rows > 1) report.expect_out_of_order(*result);
            }
        }
    }

    std::map<std::string, NonFinite> non_finite;
    for (const Plan& plan : plans) {
        if (const auto found = sweep(job, passes.front(), plan, report, context)) {
            NonFinite& first = non_finite.try_emplace(passes.front().field, *found).first->second;
            if (found->step < first.step) first = *found;
        }
        passes.pop_front();  // And with it the memory for reading.
    }
    intensities.run(budget, report, context);
    report_non_finite(non_finite, job, outputs);
    const Stopwatch watch;
    report.finish();
    context.timings().add("finish", watch.seconds());
}

}  // namespace trajfield::sensors
