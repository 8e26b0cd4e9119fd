#include "lib/sensors/job.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <cmath>

#include "kernels/runtime/error.hpp"
#include "kernels/sensors/reductions.hpp"
#include "lib/sensors/mask_sources.hpp"

namespace trajfield::sensors {
namespace {

using Need = Result::Need;

/// Those of `--field`, or else those of k-Wave's flags, or else the pressure.
std::vector<std::string> named_fields(const Options& options) {
    std::vector<std::string> fields = options.fields;
    for (const FieldRecord& flag : options.field_records) fields.push_back(flag.field);
    fields.emplace_back("p");
    return fields;
}

std::string name_of(const std::string& field, RecordKind record) {
    if (record.quantity == Quantity::raw) return field;
    if (record.quantity == Quantity::intensity) return fmt::format("I{}_avg", field[1]);
    if (record.quantity == Quantity::heat) return "Q_term";
    if (record.quantity == Quantity::amplitude) return field + "_amplitude";
    if (record.quantity == Quantity::phase) return field + "_phase";
    const auto& names = record_names();
    return fmt::format("{}_{}", field, std::ranges::find(names, record, [](auto& pair) { return pair.second; })->first);
}

/// What lies in the view.
Mask cropped(const Mask& mask, const Grid& grid) {
    const auto clip = [&](const Box& box) {
        Box inside;
        for (int axis = 0; axis < 3; ++axis) {
            inside.first[axis] = std::max(box.first[axis], grid.view.first[axis]);
            inside.size[axis] =
                std::max<std::int64_t>(std::min(box.end(axis), grid.view.end(axis)) - inside.first[axis], 0);
        }
        return inside;
    };
    Mask kept;
    kept.is_region = mask.is_region;
    mask.nodes.for_each_run(mask.nodes.places(), [&](Range run, std::int64_t) {
        grid.whole.for_each_row(run, [&](const Box& row) { grid.append(clip(row), kept.nodes); });
    });
    for (const Box& box : mask.cuboids) {
        if (clip(box).count() > 0) kept.cuboids.push_back(clip(box));
    }
    if (kept.size() == 0) throw InputError("all the sensors lie in the PML; leave out --crop-pml");
    if (kept.size() < mask.size())
        spdlog::info("{} sensors lie in the PML, and are left out", mask.size() - kept.size());
    return kept;
}

/// The first of a mask's nodes that the recording lacks, and the sensor that needs it.
std::optional<std::pair<std::int64_t, std::int64_t>> first_unrecorded(const Mask& mask, const Recording& recording) {
    std::optional<std::pair<std::int64_t, std::int64_t>> found;
    mask.nodes.for_each_run(mask.nodes.places(), [&](Range run, std::int64_t place) {
        const auto node = found ? std::nullopt : recording.index().first_missing(run);
        if (node) found.emplace(*node, (place + *node - run.begin) / mask.taps());
    });
    return found;
}

}  // namespace

const std::vector<std::pair<std::string_view, RecordKind>>& record_names() {
    using enum Quantity;
    static const std::vector<std::pair<std::string_view, RecordKind>> names{
        {"raw", {raw}},           {"rms", {rms}},
        {"max", {max}},           {"min", {min}},
        {"mean", {mean}},         {"time_of_peak", {time_of_peak}},
        {"rms_all", {rms, true}}, {"max_all", {max, true}},
        {"min_all", {min, true}}, {"mean_all", {mean, true}},
        {"final", {final, true}}, {"I_avg", {intensity}},
        {"Q_term", {heat}}};
    return names;
}

std::vector<std::string> input_files(const Options& options) {
    std::vector<std::string> files = options.input.paths;
    for (const std::string& other : {options.input.recorded_mask, options.mask.file, options.mask.points_file}) {
        if (!other.empty()) files.push_back(other);
    }
    for (std::string& file : files) file = io::hdf5::split_dataset_path(file).file;
    return files;
}

std::string non_staggered_velocity(int axis) {
    return fmt::format("u{}{}", "xyz"[axis], kwave::non_staggered);
}

Job::Job(const Options& options, std::int64_t budget_bytes)
    : options_(options), recording_(options.input, named_fields(options), budget_bytes / 2) {
    choose_sensors(budget_bytes / 2);
    choose_frames();
    choose_bins();
    choose_results();
}

void Job::choose_sensors(std::int64_t budget_bytes) {
    const MaskOptions& options = options_.mask;
    const bool has_points = !options.points_file.empty() || !options.points_metres.empty();
    if (options.linear && !has_points) throw UsageError("--interpolate linear is for --points or --point");
    if (names_sensors(options)) {
        recording_.require_placed("a mask");
        sensors_ = make_mask(options, grid(), budget_bytes);
    } else {
        sensors_ = recording_.layout();
    }
    if (options_.input.crop_pml && !has_points) {
        recording_.require_placed("--crop-pml");
        sensors_ = cropped(sensors_, grid());
    }
    if (const auto missing = first_unrecorded(sensors_, recording_)) {
        throw InputError("sensor {} needs the node {}, which {} did not record; it has {} of the grid's {}",
                         missing->second + 1, grid().quote(missing->first), recording_.quoted(),
                         recording_.layout().size(), grid().whole.count());
    }
    if (options.index_layout) sensors_.cuboids.clear();
}

void Job::choose_frames() {
    const io::Steps recorded = recording_.steps();
    const std::int64_t first = options_.first_step.value_or(recorded.start);
    const std::int64_t last = options_.last_step.value_or(recorded.last());
    for (const auto& [step, flag] : {std::pair{first, "-s"}, std::pair{last, "--end"}}) {
        if (step >= recorded.start && step <= recorded.last()) continue;
        throw InputError("{} {} names a step that {} does not hold; it has the steps from {} to {}", flag, step,
                         recording_.quoted(), recorded.start, recorded.last());
    }
    const Range places{recorded.count_below(first), recorded.count_below(last + 1)};
    if (places.empty()) throw InputError("{} has no step from {} to {}", recording_.quoted(), first, last);
    frames_ = {places.begin, (places.size() - 1) / options_.stride + 1, options_.stride};
    if (frames_.count == 1) frames_.stride = 1;
}

io::Steps Job::steps() const {
    const io::Steps recorded = recording_.steps();
    return {recorded.at(frames_.start), frames_.count, recorded.stride * frames_.stride};
}

double Job::seconds(std::int64_t n) const {
    return static_cast<double>(steps().at(n) - 1) * recording_.dt_seconds().value_or(0);
}

void Job::require_dt(std::string_view what) const {
    if (recording_.dt_seconds()) return;
    throw InputError("{} needs the time step, which {} does not state; give it with --dt", what, recording_.quoted());
}

void Job::require_nodes(std::string_view what) const {
    recording_.require_placed(what);
    if (!grid().has_spacing()) throw InputError("{} needs the grid's spacing; give it with --spacing", what);
    if (options_.mask.linear) throw UsageError("{} needs sensors on nodes; leave out --interpolate linear", what);
}

void Job::choose_bins() {
    constexpr std::int64_t most_bins = 256;
    if (options_.frequencies_hertz.empty()) return;
    if (std::ssize(options_.frequencies_hertz) * options_.harmonics > most_bins) {
        throw UsageError("the limit is {} frequencies, with their harmonics", most_bins);
    }
    require_dt("--frequency");
    const auto length = static_cast<double>(ReductionPlan::padding * frames_.count);
    for (const double fundamental : options_.frequencies_hertz) {
        const double periods = fundamental * seconds_per_frame() * static_cast<double>(frames_.count);
        if (frames_.count < 3 || periods < 0.5) {
            throw InputError("the {} frames hold {:.2g} periods of {:g} Hz, too few for an amplitude; it is in Hz",
                             frames_.count, periods, fundamental);
        }
        if (periods < 1.99) {
            spdlog::warn("the frames hold only {:.2g} periods of {:g} Hz; with one, amplitudes err by up to 4.5 %",
                         periods, fundamental);
        }
        for (int harmonic = 1; harmonic <= options_.harmonics; ++harmonic) {
            const double bin = std::ceil(harmonic * periods * ReductionPlan::padding - 0.5);
            if (2 * bin >= length) {
                throw InputError("{:g} Hz is too high for frames {:.6g} s apart, which resolve less than {:.6g} Hz",
                                 harmonic * fundamental, seconds_per_frame(), 0.5 / seconds_per_frame());
            }
            bins_.push_back(static_cast<std::int64_t>(bin));
        }
    }
}

std::vector<double> Job::bin_hertz() const {
    const double span_seconds = static_cast<double>(ReductionPlan::padding * frames_.count) * seconds_per_frame();
    std::vector<double> hertz(bins_.size());
    std::ranges::transform(bins_, hertz.begin(),
                           [&](std::int64_t bin) { return static_cast<double>(bin) / span_seconds; });
    return hertz;
}

std::optional<int> Job::shifted_axis(const std::string& field) const {
    for (int axis = 0; axis < grid().dimensions() && !recording_.has(field); ++axis) {
        if (field == non_staggered_velocity(axis)) return axis;
    }
    return std::nullopt;
}

std::string Job::recorded_name(const std::string& field) const {
    return shifted_axis(field) ? field.substr(0, 2) : field;
}

std::vector<std::string> Job::components_of(const std::string& field) const {
    if (recording_.has(field) || (field != "u" && field != "u_non_staggered")) return {field};
    std::vector<std::string> components(grid().dimensions(), field);
    for (std::size_t axis = 0; axis < components.size(); ++axis) components[axis].insert(1, 1, "xyz"[axis]);
    return components;
}

const Mask& Job::domain(const std::string& name) {
    if (!domain_) {
        domain_.emplace().is_region = true;
        grid().append(grid().view, domain_->nodes);
    }
    if (!recording_.is_placed() || first_unrecorded(*domain_, recording_)) {
        throw InputError("{} is over the whole domain, but {} recorded only {} of its {} nodes; use {}", name,
                         recording_.quoted(), recording_.layout().size(), grid().whole.count(),
                         name.ends_with("_all") ? "the form without _all" : "raw, with -s at the last step");
    }
    return sensors_.taps() == 1 && domain_->nodes == sensors_.nodes ? sensors_ : *domain_;
}

void Job::add(const std::string& field, RecordKind record, Need need) {
    const std::string name = name_of(field, record);
    if (const auto known = std::ranges::find(results_, name, &Result::name); known != results_.end()) {
        if (known->field != field) throw UsageError("two results would be called {}; ask for one at a time", name);
        known->need = std::max(known->need, need);
        return;
    }
    if (!recording_.has(recorded_name(field))) {
        throw InputError("{} has no field '{}'; it has {}{}", recording_.quoted(), recorded_name(field),
                         fmt::join(recording_.fields(), ", "),
                         field.starts_with('I') ? ". --I_avg gives the intensity, as Ix_avg, Iy_avg and Iz_avg" : "");
    }
    if (shifted_axis(field)) recording_.require_placed(field);
    if (record.quantity == Quantity::time_of_peak) require_dt(name);
    const Mask* mask = record.everywhere ? &domain(name) : &sensors_;
    Result& result = results_.emplace_back(Result{name, field, record, need, mask, 1});
    if (result.is_series()) result.rows = frames_.count;
    if (result.is_harmonic()) result.rows = std::ssize(bins_);
}

Result& Job::result(const std::string& field, Quantity quantity) {
    return *std::ranges::find(results_, name_of(field, {quantity}), &Result::name);
}

void Job::add_intensities(Need need) {
    for (int axis = 0; axis < grid().dimensions(); ++axis) {
        for (const std::string& field : {std::string("p"), non_staggered_velocity(axis)}) {
            add(field, {Quantity::raw}, Need::another_result);
            result(field, Quantity::raw).is_kept = true;
        }
        add(non_staggered_velocity(axis), {Quantity::intensity}, need);
    }
}

void Job::choose_results() {
    std::vector<FieldRecord> wanted;
    std::vector<RecordKind> records = options_.records;
    if (!bins_.empty()) records.insert(records.end(), {{Quantity::amplitude}, {Quantity::phase}});
    const bool names_fields = options_.field_records.empty() || !options_.fields.empty();
    if (records.empty() && names_fields && !options_.focus) records = {{Quantity::raw}};
    const std::vector<std::string> fields = options_.fields.empty()
                                                ? std::vector{recording_.has("p") ? "p" : recording_.fields().front()}
                                                : options_.fields;
    for (const std::string& field : fields) {
        for (const RecordKind record : records) wanted.push_back({field, record});
    }
    wanted.insert(wanted.end(), options_.field_records.begin(), options_.field_records.end());

    for (const auto& [field, record] : wanted) {
        if (record.quantity == Quantity::intensity) {
            add_intensities(Need::user);
        } else if (record.quantity == Quantity::heat) {
            require_nodes("Q_term");
            if (grid().axisymmetric) throw InputError("Q_term needs a Cartesian grid, not an axisymmetric one");
            if (sensors_.size() < grid().whole.count()) {
                spdlog::warn(
                    "as in k-Wave, Q_term takes the intensity as 0 outside the sensors and rings near their edge; "
                    "it is best over the whole grid, PML included");
            }
            add_intensities(Need::another_result);
            for (Result& part : results_) part.is_kept |= part.record.quantity == Quantity::intensity;
            add("p", record, Need::user);
        } else {
            for (const std::string& component : components_of(field)) add(component, record, Need::user);
        }
    }
    if (!options_.focus) return;
    require_nodes("--focus");
    focus_field_ = components_of(fields.front()).front();
    for (const Quantity peak : {Quantity::max, Quantity::min}) {
        add(focus_field_, {peak}, Need::focus);
        result(focus_field_, peak).is_kept = true;
    }
}

}  // namespace trajfield::sensors
