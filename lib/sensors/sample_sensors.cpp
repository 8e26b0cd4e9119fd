#include "lib/sensors/sample_sensors.hpp"

#include <spdlog/spdlog.h>

#include "kernels/runtime/error.hpp"
#include "lib/sensors/intensity.hpp"
#include "lib/sensors/sharing.hpp"

namespace trajfield::sensors {
namespace {

/// Known before the input is open, so that the device can start meanwhile.
bool may_need_fft(const Options& options) {
    const auto is_derived = [](RecordKind record) { return record.quantity >= Quantity::intensity; };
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

/// A plan for each pass. `budget` loses what the stores keep of it.
std::vector<Plan> make_plans(const Job& job, const std::deque<Pass>& passes, const Intensities& intensities,
                             Report& report, Budget& budget, const Stream& stream) {
    std::vector<Plan> plans;
    const auto plan_within = [&](const Budget& some) {
        plans.clear();
        if (!intensities.fits(some)) return false;
        for (const Pass& pass : passes) {
            std::optional<Plan> plan = make_plan(job, pass, some, stream);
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
    const bool is_divided = context.settings().sharing.is_divided();
    std::deque<Pass> passes = make_passes(job, is_divided);
    log_job(job);

    Budget budget = context.budget();
    // Most of what the masks lead to is yet to come.
    budget.take_host((job.sensors().nodes.run_count() + job.recording().layout().nodes.run_count()) *
                     NodeList::bytes_per_run / 2);
    Report report(job, outputs, context, budget);
    Intensities intensities(job);
    const io::StoreRoom room{is_divided ? std::clamp<std::int64_t>(budget.host() / 4, 0, subtotal_bytes(passes)) : 0};
    budget.take_host(room.spare_bytes);
    const std::vector<Plan> plans = make_plans(job, passes, intensities, report, budget, context.stream());
    for (std::size_t i = 0; i < plans.size(); ++i) log_plan(job, passes[i], plans[i]);

    if (!share_passes(job, passes, plans, room, report, context)) return;
    intensities.run(budget, report, context);
    const Stopwatch watch;
    report.finish();
    context.timings().add("finish", watch.seconds());
}

}  // namespace trajfield::sensors
