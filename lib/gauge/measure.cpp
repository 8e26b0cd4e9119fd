#include "lib/gauge/measure.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "kernels/runtime/error.hpp"
#include "lib/gauge/measure_outputs.hpp"
#include "lib/gauge/survey.hpp"
#include "lib/run/machine.hpp"
#include "lib/run/staging.hpp"

namespace trajfield::gauge {
namespace {

constexpr double least_step = 1e-4;
constexpr double largest_step = 0.15;
constexpr std::int64_t most_steps = 100'000;

/// The scheme damps a mode while its rate times the step is under 2.51. The fastest rate is 16, or 80/3 with
/// rectangles.
constexpr double largest_stable_symanzik_step = 0.094;

void check_options(const MeasureOptions& options) {
    if (options.inputs.empty()) throw UsageError("there is no input; name one gauge file or more");
    if (options.flow_step < least_step || options.flow_step > largest_step) {
        throw UsageError("--flow-step {} is not from {} to {}; 0.01 or 0.02 is usual", options.flow_step, least_step,
                         largest_step);
    }
    if (options.flow_time.value_or(0) > most_steps * options.flow_step) {
        throw UsageError("--flow-time {} takes more than {} steps of {}; lower it, or raise --flow-step",
                         *options.flow_time, most_steps, options.flow_step);
    }
    if (options.flow == FlowAction::symanzik && options.flow_step > largest_stable_symanzik_step) {
        spdlog::warn("a long Symanzik flow is unstable with steps above {}", largest_stable_symanzik_step);
    }
}

/// The first step at or past a flow time.
std::int64_t steps_to(double time, const MeasureOptions& options) {
    return static_cast<std::int64_t>(std::clamp<double>(std::ceil(time / options.flow_step - 1e-6), 1, most_steps));
}

/// Where the smoothing radius, sqrt(8 t), is half the lattice's shortest edge in space.
double longest_useful_time(const Lattice& lattice) {
    const double edge = std::min({lattice.dims[0], lattice.dims[1], lattice.dims[2]});
    return std::ceil(edge * edge / 32);
}

void flow(Measurement& result, FlowingField& field, const Lattice& lattice, const MeasureOptions& options,
          Context& context) {
    const std::int64_t last_step = steps_to(options.flow_time.value_or(longest_useful_time(lattice)), options);
    Progress progress = context.progress("flowing", static_cast<double>(last_step), "steps");
    Pacer pacer(context.stream(), progress, context.timings());
    const auto record = [&](double time, const Observables& found) {
        result.flowed.push_back(found);
        result.curve.add(time, found.bulk_energy);
    };
    record(0, result.unflowed);
    for (std::int64_t step = 1; step <= last_step; ++step) {
        pacer.run(1, [&] { field.step(*options.flow, options.flow_step); });
        if (step % options.flow_every != 0 && step != last_step) continue;
        // Rounded, so that three steps of 0.1 are printed as 0.3.
        const double time = std::round(static_cast<double>(step) * options.flow_step * 1e12) / 1e12;
        const bool whole_time = std::floor(time) > result.curve.times().back();
        record(time, field.measure());
        if (!options.flow_time && whole_time && !std::isnan(result.curve.t0() + result.curve.w0())) break;
    }
    pacer.finish();
}

Measurement measure(io::GaugeReader& reader, const MeasureOptions& options, const Budget& budget, Context& context) {
    Measurement result;
    result.lattice = reader.lattice();
    result.unflowed = survey(reader, SurveyOf::everything, context.stream(), budget, context);
    reader.verify();
    const Observables& found = result.unflowed;
    if (found.non_unitary_links > 0) {
        spdlog::warn("'{}' has links that are up to {:.2g} from unitary, first {}; they are used as they are",
                     reader.input(), found.unitarity_error,
                     io::describe_link(reader.lattice(), found.first_non_unitary_link));
    }
    if (!options.flow) return result;
    if (found.open_boundary && options.flow == FlowAction::symanzik) {
        throw InputError("'{}' has an open boundary, at which there is no Symanzik flow; use --flow wilson",
                         reader.input());
    }
    release_freed_memory();
    FlowingField field(reader, found.open_boundary, context.stream(), budget, context.timings());
    flow(result, field, reader.lattice(), options, context);
    spdlog::info("'{}': {}", reader.input(), describe_scales(result.curve));
    return result;
}

}  // namespace

void run(const MeasureOptions& options, Context& context) {
    check_options(options);
    MeasureOutputs outputs(options, context);
    const Budget budget = context.budget();
    const auto open = [&](const std::string& input) {
        io::GaugeReader reader(input, options.reading, context.pool());
        if (options.flow) FlowingField::require_room(reader, budget);
        return reader;
    };
    // What a later file's header shows must not end a run after hours.
    std::for_each(options.inputs.begin() + 1, options.inputs.end(), open);
    for (const std::string& input : options.inputs) {
        io::GaugeReader reader = open(input);
        outputs.add(measure(reader, options, budget, context), reader);
    }
    outputs.commit();
}

}  // namespace trajfield::gauge
