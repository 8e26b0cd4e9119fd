#include "lib/gauge/measure/measure.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "lib/base/warnings.hpp"
#include "lib/gauge/measure/measurer.hpp"
#include "lib/gauge/measure/outputs.hpp"
#include "lib/gauge/report/file_records.hpp"
#include "lib/share/device_records.hpp"
#include "lib/share/work.hpp"

namespace trajfield::gauge {
namespace {

/// MILC's own example uses this step. The flow then stays stable for some twenty steps, and with a larger one not for
/// ten.
constexpr double largest_symanzik_step = 0.1;

void check_options(const MeasureOptions& options) {
    if (options.inputs.empty()) throw UsageError("there is no input; name one gauge file or more");
    const FlowAction action = options.flow.value_or(FlowAction::wilson);
    options.check(action == FlowAction::symanzik ? largest_symanzik_step : largest_stable_step(action));
}

void check_loops_fit(const MeasureOptions& options, const GaugeReader& reader) {
    const auto [x, y, z, t] = reader.lattice().dims;
    if (options.wilson_loops[0] < std::min({x, y, z}) && options.wilson_loops[1] < t) return;
    throw InputError(
        "the {} sites of '{}' have no room for --wilson-loops {},{}; loops must be shorter than the lattice",
        format_dims(reader.lattice()), reader.input(), options.wilson_loops[0], options.wilson_loops[1]);
}

/// Every output holds it but a picture of plaquettes and the dumps of other arrays. Stored work may be for any output.
bool may_show_improved_charge(const MeasureOptions& options, const Settings& settings) {
    if (options.flow || options.json || settings.sharing.is_divided()) return true;
    return std::ranges::any_of(
        io::plan_outputs(settings.outputs, options.inputs, with_json()), [](const io::PlannedOutput& output) {
            return output.format == io::OutputFormat::dump ? output.name.ends_with("Q_improved")
                                                           : output.format != io::OutputFormat::png;
        });
}

/// A unit of the work is one step of one file's flow, and every file has as many as the longest flow. The first also
/// measures the field as it is, and those past the flow's end do nothing.
class MeasureJob {
public:
    MeasureJob(const MeasureOptions& options, Context& context)
        : options_(options), context_(context), outputs_(options, headers_, measurements_, context) {
        if (context.settings().sharing.parts.empty()) budget_ = context.budget();
        warnings_of([this] { read_headers(); });  // Each file's warnings are given when it is measured.
        outputs_.check_lattices();
        is_ensemble_ =
            options.flow && headers_.size() > 1 && std::ranges::all_of(headers_, [this](const GaugeHeader& each) {
                return each.lattice == headers_[0].lattice && !each.metadata.tells_of_smoothing();
            });
    }

    void run() {
        std::vector<double> costs;
        for (const GaugeHeader& header : headers_) {
            const std::int64_t steps = std::max<std::int64_t>(last_flow_step(header.lattice, options_), 1);
            costs.push_back(static_cast<double>(steps) * static_cast<double>(header.lattice.volume()));
            units_each_ = std::max(units_each_, steps);
        }
        const double row_bytes = 144 + (options_.time_slices ? 16.0 * headers_[0].lattice.dims[3] : 0);
        const Work work{.units = std::ssize(headers_) * units_each_,
                        .grain = units_each_,
                        .step = 1,
                        .cost_before = cost_before_of(std::move(costs), units_each_),
                        .record_bytes = row_bytes * static_cast<double>(std::ssize(headers_) * units_each_),
                        .compute = [this](Range units, const RecordSink& sink) { compute(units, sink); },
                        .take = [this](const Record& record) { take(record); },
                        .give_totals = [this](const RecordSink& sink) { give_flow(sink); },
                        .add_totals = [this](const Record& record) { resume_flow(record); }};
        context_.declare_change([this] { return changed_rules(); });
        try {
            if (share_out(work, options_.inputs, context_)) {
                const std::optional<Ensemble> ensemble = complete_ensemble();
                if (failures_ < std::ssize(headers_)) outputs_.commit(ensemble);
            }
        } catch (const io::PipeClosed&) {
            if (failures_ == 0) throw;
        }
        if (failures_ == 0) return;
        if (failures_ == std::ssize(headers_)) throw InputError("{}", first_failure_);
        throw InputError("{} of {} files failed, and the results are those of the others; the first: {}", failures_,
                         headers_.size(), first_failure_);
    }

private:
    std::optional<std::string> changed_rules() const {
        if (!options_.flow || options_.flow_every == 1) return std::nullopt;
        return "t0 and w0 now come from every step of a flow";
    }

    /// Reads all headers first, so that a fault in a later file does not end the run after hours.
    void read_headers() {
        GaugeInputOptions reading = options_.reading;
        reading.ignore_damage |=
            options_.flow.has_value();  // A file of the wrong length then fails alone, in its turn.
        for (const std::string& input : options_.inputs) {
            const GaugeReader reader(input, reading, context_.pool());
            if (options_.wilson_loops[0] > 0) check_loops_fit(options_, reader);
            if (budget_) require_room(reader, options_, *budget_);
            headers_.push_back(reader.header());
        }
    }

    void compute(Range units, const RecordSink& sink) {
        if (!budget_) budget_ = context_.budget();
        for (std::int64_t file = units.begin / units_each_; file * units_each_ < units.end && !stopped_; ++file) {
            if (file * units_each_ >= units.begin) {
                attempt(file, sink,
                        [&] { current_.emplace(options_.inputs[file], options_, is_ensemble_, *budget_, context_); });
                current_file_ = file;
            }
            if (current_) attempt(file, sink, [&] { current_->flow_to(units.end - file * units_each_); });
            if (!current_ || !current_->is_done()) continue;
            emit_measurement(sink, "measurement", file);
            current_.reset();
        }
    }

    /// Flows take long, so a file that fails does not stop the others. Without a flow, a failure ends the run. It is
    /// passed on as a record, so that with several ranks the earliest file's is reported; but a shard or a checkpoint
    /// would only store that record, so there it is thrown at once.
    void attempt(std::int64_t file, const RecordSink& sink, const std::function<void()>& work) {
        const Sharing& sharing = context_.settings().sharing;
        std::optional<std::string> damage;
        relay_warnings(sink, file, context_, [&] {
            try {
                work();
            } catch (const InputError& error) {
                if (!options_.flow && (sharing.shard || !sharing.checkpoint_path.empty())) throw;
                damage = error.what();
            }
        });
        if (!damage) return;
        current_.reset();
        stopped_ = !options_.flow;
        emit_text(sink, "damage", file, *damage);
    }

    void take_failure(const std::string& message) {
        if (!options_.flow) throw InputError("{}", message);
        if (failures_++ == 0) first_failure_ = message;
        if (headers_.size() > 1) spdlog::warn("{}", message);
        measurements_.push_back(Measurement::failed());
    }

    void emit_measurement(const RecordSink& sink, std::string_view name, std::int64_t place) const {
        const std::vector<double> numbers = current_->result().numbers();
        sink({std::string(name).append(Measurement::layout_suffix),
              {place, place + 1},
              std::as_bytes(std::span(numbers))});
    }

    void take(const Record& record) {
        const std::int64_t file = std::ssize(measurements_);
        if (file == std::ssize(headers_) || record.range != Range{file, file + 1}) record.refuse();
        if (log_if_warning(record, file)) return;
        if (record.name == "damage") return take_failure(text_of(record, file));
        if (!record.name.starts_with("measurement")) record.refuse();
        Measurement measurement = Measurement::from(record);
        measurement.was_smoothed = headers_[file].metadata.tells_of_smoothing();
        try {
            check_stored(measurement, file);
        } catch (const InputError& error) {
            return take_failure(error.what());
        }
        if (options_.flow) spdlog::info("'{}': {}", options_.inputs[file], describe_flow(measurement, options_));
        measurements_.push_back(std::move(measurement));
        // The lines of an ensemble may still change, and the last one is to hold its results.
        if (!is_ensemble_ || (options_.flow_time && measurements_.size() < headers_.size())) outputs_.write_json();
    }

    /// The statistics of the files that have not failed, at the latest time that all their flows have reached.
    std::optional<Ensemble> ensemble_so_far() {
        std::vector<Measurement*> members;
        for (Measurement& each : measurements_) {
            if (!each.has_failed) members.push_back(&each);
        }
        const auto is_open = [](const Measurement* each) { return each->unflowed().open_boundary; };
        const auto open = std::ranges::count_if(members, is_open);
        if (!is_ensemble_ || members.size() < 2 || (open > 0 && open < std::ssize(members))) return std::nullopt;
        const auto end_of = [](const Measurement* each) { return each->curve.times().back(); };
        const double end = end_of(std::ranges::min(members, {}, end_of));
        std::vector<const EnergyCurve*> curves;
        std::vector<double> charges;
        for (Measurement* each : members) {
            each->charge_time = end;
            curves.push_back(&each->curve);
            charges.push_back(each->flowed_charge(options_));
        }
        // Charge flows out through an open boundary, so its square does not grow in proportion to the volume.
        return Ensemble(curves, charges, end,
                        open > 0 ? std::nan("") : static_cast<double>(headers_[0].lattice.volume()));
    }

    /// If the scales of the mean, or of a jackknife sample, lie past the end of some flows, those are done again, for
    /// longer.
    std::optional<Ensemble> complete_ensemble() {
        const double limit = last_flow_time(headers_[0].lattice, options_);
        for (double goal = 0;;) {
            std::optional<Ensemble> ensemble = ensemble_so_far();
            if (!ensemble && options_.flow && headers_.size() > 1) {
                spdlog::info(
                    "there are no results for the ensemble, which takes two or more unsmoothed files of one lattice "
                    "and boundary");
            }
            if (!ensemble || options_.flow_time || !std::isnan(ensemble->t0.error + ensemble->w0.error))
                return ensemble;
            const double end = ensemble->mean.times().back();
            if (std::max(end, goal) >= limit) return ensemble;
            goal = std::min(std::ceil(1.5 * std::max(end, goal)), limit);
            for (std::size_t file = 0; file < measurements_.size(); ++file) {
                const Measurement& each = measurements_[file];
                if (!each.has_failed && each.curve.times().back() < goal) flow_again(file, goal);
            }
        }
    }

    void flow_again(std::size_t file, double goal) {
        spdlog::info("flowing '{}' again, to t = {}, since the ensemble's scales lie past its own",
                     options_.inputs[file], goal);
        if (!budget_) budget_ = context_.budget();
        MeasureOptions longer = options_;
        longer.flow_time = goal;
        try {
            warnings_of([&] {
                Measurer measurer(options_.inputs[file], longer, true, *budget_, context_);
                measurer.flow_to(most_flow_steps);
                measurements_[file] = measurer.result();
            });
        } catch (const InputError& error) {
            if (failures_++ == 0) first_failure_ = error.what();
            measurements_[file] = Measurement::failed();
        }
    }

    /// Parts and checkpoints of release 0.1.0 can hold measurements that would not pass today.
    void check_stored(const Measurement& measurement, std::int64_t file) const {
        const Observables& found = measurement.unflowed();
        const GaugeAverages averages{found.plaquette(), found.link_trace};
        if (shows_damage(headers_[file], averages) && !options_.reading.ignore_damage) {
            report_damage(options_.inputs[file], false, contradiction_of(headers_[file], averages));
        }
        for (std::size_t row = 1; row < measurement.rows.size(); ++row) {
            require_stable(measurement, row, options_.inputs[file], options_);
        }
    }

    void give_flow(const RecordSink& sink) {
        if (!current_) return;
        emit_measurement(sink, "flow", current_file_ * units_each_ + current_->step());
        emit_buffer(sink, "links", context_.stream(), current_->links());
    }

    void resume_flow(const Record& record) {
        if (record.name == "links" && current_) {
            return combine_into(current_->links(), context_.stream(), record,
                                [](double& own, double saved) { own = saved; });
        }
        const std::int64_t file = record.range.begin / units_each_;
        const std::int64_t step = record.range.begin % units_each_;
        if (!record.name.starts_with("flow") || !budget_ || step <= 0 || file >= std::ssize(headers_) ||
            step >= last_flow_step(headers_[file].lattice, options_)) {
            record.refuse();
        }
        // The run that began this flow has given the file's warnings.
        warnings_of([&] { current_.emplace(options_.inputs[file], options_, is_ensemble_, *budget_, context_); });
        current_->resume(step, Measurement::from(record));
        current_file_ = file;
    }

    const MeasureOptions& options_;
    Context& context_;
    std::vector<GaugeHeader> headers_;
    std::vector<Measurement> measurements_;
    MeasureOutputs outputs_;
    std::optional<Budget> budget_;  ///< `merge` needs no device, unless it has to redo the work.
    std::int64_t units_each_ = 1;
    std::optional<Measurer> current_;
    std::int64_t current_file_ = 0;
    bool is_ensemble_ = false;  ///< Several unsmoothed files on one lattice are flowed.
    bool stopped_ = false;
    std::int64_t failures_ = 0;
    std::string first_failure_;
};

}  // namespace

void run(const MeasureOptions& options, Context& context) {
    check_options(options);
    MeasureOptions needed = options;
    needed.clover_only |= !may_show_improved_charge(options, context.settings());
    MeasureJob(needed, context).run();
}

}  // namespace trajfield::gauge
