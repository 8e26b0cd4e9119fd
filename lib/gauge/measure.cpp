#include "lib/gauge/measure.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "lib/gauge/file_records.hpp"
#include "lib/gauge/measure_outputs.hpp"
#include "lib/gauge/measurer.hpp"
#include "lib/share/device_records.hpp"
#include "lib/share/work.hpp"

namespace trajfield::gauge {
namespace {

constexpr double least_step = 1e-4;
constexpr double largest_step = 0.15;

/// The scheme damps a mode while its rate times the step is under 2.51. The fastest rate is 16, or 80/3 with
/// rectangles.
constexpr double largest_stable_symanzik_step = 0.094;

void check_options(const MeasureOptions& options) {
    if (options.inputs.empty()) throw UsageError("there is no input; name one gauge file or more");
    if (options.flow_step < least_step || options.flow_step > largest_step) {
        throw UsageError("--flow-step {} is not from {} to {}; 0.01 or 0.02 is usual", options.flow_step, least_step,
                         largest_step);
    }
    if (options.flow_time.value_or(0) > most_flow_steps * options.flow_step) {
        throw UsageError("--flow-time {} takes more than {} steps of {}; lower it, or raise --flow-step",
                         *options.flow_time, most_flow_steps, options.flow_step);
    }
    if (options.flow == FlowAction::symanzik && options.flow_step > largest_stable_symanzik_step) {
        spdlog::warn("a long Symanzik flow is unstable with steps above {}", largest_stable_symanzik_step);
    }
}

/// A unit of the work is one step of one file's flow, and every file has as many as the longest flow. The first also
/// measures the field as it is, and those past the flow's end do nothing.
class Ensemble {
public:
    Ensemble(const MeasureOptions& options, Context& context)
        : options_(options), context_(context), outputs_(options, headers_, context) {
        if (context.settings().sharing.parts.empty()) budget_ = context.budget();
        warnings_of([this] { read_headers(); });  // Each file's come in its turn.
    }

    void run() {
        std::vector<double> costs;
        for (const io::GaugeHeader& header : headers_) {
            const std::int64_t steps = std::max<std::int64_t>(last_flow_step(header.lattice, options_), 1);
            costs.push_back(static_cast<double>(steps) * static_cast<double>(header.lattice.volume()));
            units_each_ = std::max(units_each_, steps);
        }
        const Work work{.units = std::ssize(headers_) * units_each_,
                        .grain = units_each_,
                        .step = 1,
                        .cost_before = cost_before_of(std::move(costs), units_each_),
                        .record_bytes = 128 * static_cast<double>(std::ssize(headers_) * units_each_),
                        .compute = [this](Range units, const RecordSink& sink) { compute(units, sink); },
                        .take = [this](const Record& record) { take(record); },
                        .give_totals = [this](const RecordSink& sink) { give_flow(sink); },
                        .add_totals = [this](const Record& record) { resume_flow(record); }};
        if (share_out(work, options_.inputs, context_)) outputs_.commit();
    }

private:
    /// What a later file's header shows must not end a run after hours.
    void read_headers() {
        for (const std::string& input : options_.inputs) {
            const io::GaugeReader reader(input, options_.reading, context_.pool());
            if (options_.flow && budget_) FlowingField::require_room(reader, *budget_);
            headers_.push_back(reader.header());
        }
    }

    void compute(Range units, const RecordSink& sink) {
        for (std::int64_t file = units.begin / units_each_; file * units_each_ < units.end && !failed_; ++file) {
            if (file * units_each_ >= units.begin) start(file, sink);
            if (!current_) continue;
            current_->flow_to(units.end - file * units_each_);
            if (!current_->is_done()) continue;
            emit_measurement(sink, "measurement", file);
            current_.reset();
        }
    }

    /// A damaged file ends the run. A later rank leaves that to the first, which may meet an earlier one, unless the
    /// word of it would wait in a stored file.
    void start(std::int64_t file, const RecordSink& sink) {
        const Sharing& sharing = context_.settings().sharing;
        std::string damage;
        relay_warnings(sink, file, context_, [&] {
            try {
                current_.emplace(options_.inputs[file], options_, *budget_, context_);
                current_file_ = file;
            } catch (const InputError& error) {
                if (sharing.shard || !sharing.checkpoint_path.empty()) throw;
                damage = error.what();
                failed_ = true;
            }
        });
        if (failed_) emit_text(sink, "damage", file, damage);
    }

    void emit_measurement(const RecordSink& sink, std::string_view name, std::int64_t place) const {
        const std::vector<double> numbers = current_->result().numbers();
        sink({name, {place, place + 1}, std::as_bytes(std::span(numbers))});
    }

    void take(const Record& record) {
        const std::int64_t file = outputs_.next_file();
        if (file == std::ssize(headers_) || record.range != Range{file, file + 1}) record.refuse();
        if (log_if_warning(record, file)) return;
        if (record.name == "damage") throw InputError("{}", text_of(record, file));
        if (record.name != "measurement") record.refuse();
        outputs_.add(Measurement::from(record));
    }

    void give_flow(const RecordSink& sink) {
        if (!current_) return;
        emit_measurement(sink, "flow", current_file_ * units_each_ + current_->step());
        emit_buffer(sink, "links", context_.stream(), current_->field().links());
    }

    void resume_flow(const Record& record) {
        if (record.name == "links" && current_) {
            return combine_into(current_->field().links(), context_.stream(), record,
                                [](double& own, double saved) { own = saved; });
        }
        const std::int64_t file = record.range.begin / units_each_;
        const std::int64_t step = record.range.begin % units_each_;
        if (record.name != "flow" || !budget_ || step <= 0 || file >= std::ssize(headers_) ||
            step >= last_flow_step(headers_[file].lattice, options_)) {
            record.refuse();
        }
        // The run that began this flow has given the file's warnings.
        warnings_of([&] { current_.emplace(options_.inputs[file], options_, *budget_, context_); });
        current_->resume(step, Measurement::from(record));
        current_file_ = file;
    }

    const MeasureOptions& options_;
    Context& context_;
    std::vector<io::GaugeHeader> headers_;
    MeasureOutputs outputs_;
    std::optional<Budget> budget_;  ///< `merge` needs no device.
    std::int64_t units_each_ = 1;
    std::optional<Measurer> current_;
    std::int64_t current_file_ = 0;
    bool failed_ = false;
};

}  // namespace

void run(const MeasureOptions& options, Context& context) {
    check_options(options);
    Ensemble(options, context).run();
}

}  // namespace trajfield::gauge
