// The part of `Job` that turns the options into a list of results.

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <cmath>

#include "kernels/runtime/error.hpp"
#include "lib/sensors/grid/frame_layout.hpp"
#include "lib/sensors/job/job.hpp"

namespace trajfield::sensors {
namespace {

using Need = Result::Need;

std::string name_of(const std::string& field, RecordKind record) {
    if (record.quantity == Quantity::raw) return field;
    if (record.quantity == Quantity::intensity) return fmt::format("I{}_avg", field[1]);
    if (record.quantity == Quantity::q_term) return "Q_term";
    if (record.quantity == Quantity::amplitude) return field + "_amplitude";
    if (record.quantity == Quantity::phase) return field + "_phase";
    const auto& names = record_names();
    return fmt::format("{}_{}", field, std::ranges::find(names, record, [](auto& pair) { return pair.second; })->first);
}

/// The recorded nodes whose intensity the derivatives at the sensors need, or nothing if those are just the sensors.
std::optional<Mask> lines_for_derivative(const Recording& recording, const Mask& sensors, int axis) {
    // The lines through scattered sensors would make a long list, so those through their whole box are taken.
    constexpr std::int64_t most_list_bytes = std::int64_t{4} << 20;
    const Grid& grid = recording.grid();
    Mask box;
    if (measure_lines(grid, all_of_mask(sensors), axis).host_bytes > most_list_bytes) {
        grid.append(grid.bounds_of(sensors.nodes), box.nodes);
    }
    std::vector<Range> runs;
    for_each_run_on_lines(grid, all_of_mask(box.size() > 0 ? box : sensors), axis, [&](Range run) {
        recording.index().for_each_run(run, [&](Range found, std::int64_t) { runs.push_back(found); });
    });
    Mask lines;
    lines.nodes = NodeList::union_of(std::move(runs));
    if (lines.nodes == FrameLayout(grid, all_of_mask(sensors), std::nullopt).nodes()) return std::nullopt;
    return lines;
}

}  // namespace

std::vector<std::string> Job::components_of(const std::string& field) const {
    if (recording_.has(field) || (field != "u" && field != "u_non_staggered")) return {field};
    std::vector<std::string> components(grid().dimensions(), field);
    for (std::size_t axis = 0; axis < components.size(); ++axis) components[axis].insert(1, 1, "xyz"[axis]);
    return components;
}

/// The recorded field that a result comes from. Throws if the input cannot give it.
std::string Job::source_of(const std::string& field, RecordKind record) const {
    const std::string name = name_of(field, record);
    const Quantity quantity = record.quantity;
    if (recording_.holds_only_peaks()) {
        for (const std::string& stored : recording_.fields()) {
            if (kwave::peak_named(stored) == kwave::Peak{field, quantity}) return stored;
        }
        throw InputError(
            "{} cannot be had from {}, which holds {} and no series of {}; record one with k-Wave's "
            "--p_raw or --u_raw",
            name, recording_.quoted(), fmt::join(recording_.fields(), ", "), field);
    }
    if (!recording_.has(recorded_name(field))) {
        throw InputError("{} has no field '{}'; it has {}{}", recording_.quoted(), recorded_name(field),
                         fmt::join(recording_.fields(), ", "),
                         field.starts_with('I') ? ". --I_avg gives the intensity, as Ix_avg, Iy_avg and Iz_avg" : "");
    }
    const std::optional<Quantity> peak = recording_.peak_in(field);
    if (peak && peak != quantity && (quantity == Quantity::max || quantity == Quantity::min)) {
        throw InputError("{} cannot be had from {}, which is a map of {}", name, recording_.quoted(),
                         peak == Quantity::max ? "maxima" : "minima");
    }
    if (grid().axisymmetric && field.starts_with("uy") && !sensors_.sinc_weights.empty()) {
        throw InputError("--interpolate sinc mirrors a field at the axis, where {} changes its sign; use linear for it",
                         field);
    }
    if (shifted_axis(field)) recording_.require_placed(field);
    if (quantity == Quantity::time_of_peak) require_dt(name);
    if (quantity == Quantity::time_of_peak || quantity >= Quantity::amplitude) recording_.require_unbroken(name);
    return field;
}

Result& Job::add(const std::string& field, RecordKind record, Need need, const Mask* wider_mask) {
    std::string name = name_of(field, record);
    if (wider_mask != nullptr) name += fmt::format(" on lines along {}", "xyz"[intensity_components_.size()]);
    const std::string source = source_of(field, record);
    if (const auto known = std::ranges::find(results_, name, &Result::name); known != results_.end()) {
        if (known->field != source) throw UsageError("two results would be called {}; ask for one at a time", name);
        known->need = std::max(known->need, need);
        return *known;
    }
    const Mask* mask = wider_mask != nullptr ? wider_mask : record.everywhere ? &domain(name) : &sensors_;
    Result& result = results_.emplace_back(Result{name, source, record, need, mask, 1});
    if (need == Need::user && !result.is_sampled() && !recording_.peak_in(source)) recording_.require_time_axis(name);
    if (result.is_series()) result.rows = frames_.count;
    if (result.is_harmonic()) result.rows = std::ssize(frequencies_.harmonics);
    return result;
}

Result& Job::result(const std::string& field, Quantity quantity) {
    return *std::ranges::find(results_, name_of(field, {quantity}), &Result::name);
}

void Job::add_intensity_components() {
    if (wants_q_term()) {
        require_nodes("Q_term");
        if (grid().axisymmetric) throw InputError("Q_term needs a Cartesian grid, not an axisymmetric one");
    }
    for (int axis = 0; axis < grid().dimensions(); ++axis) {
        std::optional<Mask> lines = wants_q_term() ? lines_for_derivative(recording_, sensors_, axis) : std::nullopt;
        const Mask* mask = lines ? &wider_masks_.emplace_back(*std::move(lines)) : nullptr;
        const std::string velocity = non_staggered_velocity(axis);
        IntensityComponent component{&add("p", {Quantity::raw}, Need::another_result, mask),
                                     &add(velocity, {Quantity::raw}, Need::another_result, mask),
                                     &add(velocity, {Quantity::intensity}, Need::another_result, mask)};
        component.pressure->is_kept = component.velocity->is_kept = true;
        component.intensity->is_kept = wants_q_term();
        Result* asked =
            options_.asks_for(Quantity::intensity) ? &add(velocity, {Quantity::intensity}, Need::user) : nullptr;
        if (asked != component.intensity) component.at_sensors = asked;
        intensity_components_.push_back(component);
    }
}

PeakMaps Job::add_peak_maps(const std::string& field, Need need) {
    PeakMaps maps{};
    for (const Quantity peak : {Quantity::max, Quantity::min}) {
        const auto is_its_map = [&](const std::string& stored) {
            return kwave::peak_named(stored) == kwave::Peak{field, peak};
        };
        if (recording_.holds_only_peaks() ? std::ranges::none_of(recording_.fields(), is_its_map)
                                          : recording_.peak_in(field).value_or(peak) != peak) {
            continue;
        }
        Result& map = add(field, {peak}, need);
        map.is_kept = true;
        maps[peak == Quantity::max ? 0 : 1] = &map;
    }
    if (maps == PeakMaps{}) source_of(field, {Quantity::max});
    return maps;
}

Result& Job::add_from_medium(Quantity quantity, Need need) {
    const auto [name, units] = [quantity]() -> std::pair<const char*, const char*> {
        switch (quantity) {
            case Quantity::isppa:
                return {"isppa", "W/m^2"};
            case Quantity::heat:
                return {"heat", "W/m^3"};
            case Quantity::wave_amplitude:
                return {"amplitude", "Pa"};
            case Quantity::tissue_kind:
                return {"the kinds of tissue", ""};
            default:
                return {"the labels of the tissues", ""};
        }
    }();
    const auto known = std::ranges::find(results_, name, &Result::name);
    if (known != results_.end() && known->record.quantity != quantity)
        throw UsageError("two results would be called {}; ask for one at a time", name);
    Result& result = known != results_.end()
                         ? *known
                         : results_.emplace_back(Result{name, "", {quantity}, need, &sensors_, 1, units});
    result.need = std::max(result.need, need);
    result.is_kept |= need != Need::user;
    return result;
}

/// A series may also be asked for the amplitude of a harmonic alone, which does not change the source's frequency.
void Job::require_frequency_of(const Source& source) const {
    const std::vector<double>& given = options_.frequencies_hertz;
    const double own = source.hertz.value_or(0);
    const auto agrees = [&](double hertz) {
        const double multiple = has_series() ? std::max(std::round(hertz / own), 1.0) : 1;
        return std::abs(hertz / multiple - own) <= source.leeway_hertz;
    };
    if (given.empty() || std::ranges::any_of(given, agrees)) return;
    throw InputError(
        "--frequency is {:g} Hz, but the source of {} has {:g} Hz; leave out --frequency, or pass the input file of "
        "the same simulation",
        given.front(), medium_->quoted(), own);
}

/// A nonlinear medium moves intensity into harmonics, which heat more. So up to eight are fitted, if they have three
/// frames to a period.
void Job::fit_source_frequency() {
    const double hertz = exposure_.hertz.value_or(0);
    const double period = 1 / (hertz * seconds_per_frame());
    Options fitting = options_;
    if (medium_->is_nonlinear() && options_.harmonics == 1 && static_cast<double>(frames_.count) > 0.99 * period)
        fitting.harmonics = static_cast<int>(std::clamp(period / 3, 1.0, 8.0));
    frequencies_ = choose_frequencies({hertz}, fitting, frames_.count, seconds_per_frame());
}

/// The frequency is that of the medium's source. `--frequency` stands in where the file does not show it.
void Job::take_source() {
    const std::vector<double>& given = options_.frequencies_hertz;
    if (!has_series() && std::ssize(given) * options_.harmonics > 1) {
        throw InputError(
            "{} holds only peaks, in which frequencies cannot be told apart; give one --frequency, and no --harmonics",
            recording_.quoted());
    }
    const std::optional<Source> found = medium_->source();
    const std::optional<double> dt = recording_.dt_seconds();
    if (found && dt && recording_.is_kwave() && !options_.input.dt_seconds) medium_->check_time_step(*dt);
    if (!found && medium_->has_initial_pressure()) {
        throw InputError(
            "{} starts from an initial pressure, which has no pulse to average an intensity over; use --focus, or "
            "--record max,min,I_avg",
            medium_->quoted());
    }
    const Source& source = exposure_.source = found.value_or(Source());
    if (source.hertz) {
        require_frequency_of(source);
        exposure_.hertz = source.hertz;
        spdlog::info("the source of {} has a frequency of {:g} Hz", medium_->quoted(), *source.hertz);
    } else if (!given.empty()) {
        exposure_.hertz = given.front();
    } else if (options_.wants_tissue_report() || options_.asks_for(Quantity::heat)) {
        throw InputError("{} the frequency, and {} has no source that shows it; give it with --frequency",
                         options_.wants_tissue_report() ? "the mechanical index and the heat need" : "heat needs",
                         medium_->quoted());
    }
    // Amplitudes that are written out stay at the frequencies that were asked for.
    const bool is_free = given.empty() || (given.size() == 1 && only_reports() && !options_.nearest_bin);
    if (is_free && (found ? source.is_continuous : !given.empty()) && has_series() && recording_.dt_seconds())
        fit_source_frequency();
}

void Job::add_exposure() {
    const bool reports = options_.wants_tissue_report();
    exposure_.kinds = &add_from_medium(Quantity::tissue_kind, Need::another_result);
    exposure_.labels =
        options_.tissues.empty() ? exposure_.kinds : &add_from_medium(Quantity::tissue_label, Need::another_result);
    if (!options_.needs_amplitude()) return;
    if (reports) require_nodes("the report by tissue");
    if (reports && medium_->label_counts().empty())
        throw InputError("all the sensors lie in the PML, or have no label, so there is no tissue to report on");
    if (options_.asks_for(Quantity::heat) && !medium_->absorbs())
        throw InputError("{} describes a medium without absorption, which is not heated; leave out heat",
                         medium_->quoted());
    if (has_series() && frames_.count < 3) {
        throw InputError("an amplitude needs a series, or maps called p_max and p_min, but {} gives {} frame{}",
                         recording_.quoted(), frames_.count, frames_.count == 1 ? "" : "s");
    }
    take_source();

    const Need need = reports ? Need::report : Need::another_result;
    const auto add_if_wanted = [&](Quantity quantity) {
        if (reports) return &add_from_medium(quantity, Need::report);
        return options_.asks_for(quantity) ? &add_from_medium(quantity, Need::user) : nullptr;
    };
    exposure_.amplitude = add_if_wanted(Quantity::wave_amplitude);
    exposure_.isppa = add_if_wanted(Quantity::isppa);
    exposure_.heat = add_if_wanted(Quantity::heat);
    const bool is_renamed = options_.fields.size() == 1 && !options_.fields.front().starts_with('u');
    const std::string pressure = is_renamed ? options_.fields.front() : "p";
    exposure_.peaks = add_peak_maps(pressure, need);
    const double seconds = static_cast<double>(frames_.count) * seconds_per_frame();
    if (has_series() && exposure_.source.is_one_pulse && seconds >= 2 * exposure_.source.seconds_on) {
        Result& rms = add(pressure, {Quantity::rms}, Need::another_result);
        rms.is_kept = true;
        exposure_.rms = &rms;
        return;
    }
    if (frequencies_.harmonics.empty()) return;
    Result& fitted = add(pressure, {Quantity::amplitude}, Need::another_result);
    fitted.is_kept = true;
    exposure_.fitted = &fitted;
    if (fitted.rows == 1) return;
    Result& phases = add(pressure, {Quantity::phase}, Need::another_result);
    phases.is_kept = true;
    exposure_.phases = &phases;
}

std::vector<FieldRecord> Job::wanted_records(const std::vector<std::string>& fields) const {
    std::vector<RecordKind> records = options_.records;
    if (!frequencies_.harmonics.empty() && !only_reports())
        records.insert(records.end(), {{Quantity::amplitude}, {Quantity::phase}});
    const bool names_fields = options_.field_records.empty() || !options_.fields.empty();
    if (records.empty() && names_fields && !options_.focus && !only_reports()) {
        for (const std::string& stored :
             recording_.holds_only_peaks() ? recording_.fields() : std::vector<std::string>()) {
            const std::optional<kwave::Peak> peak = kwave::peak_named(stored);
            if (peak && peak->field == components_of(fields.front()).front()) records.push_back({peak->quantity});
        }
        if (records.empty()) records = {{Quantity::raw}};
    }
    std::vector<FieldRecord> wanted;
    for (const std::string& field : fields) {
        for (const RecordKind record : records) wanted.push_back({field, record});
    }
    wanted.insert(wanted.end(), options_.field_records.begin(), options_.field_records.end());
    return wanted;
}

void Job::choose_results() {
    std::string usual = recording_.has("p") ? "p" : recording_.fields().front();
    if (const auto peak = kwave::peak_named(usual); peak && recording_.holds_only_peaks()) usual = peak->field;
    const std::vector<std::string> fields = options_.fields.empty() ? std::vector{usual} : options_.fields;
    for (const auto& [field, record] : wanted_records(fields)) {
        if (record.quantity < Quantity::intensity) {
            for (const std::string& component : components_of(field)) add(component, record, Need::user);
            continue;
        }
        if (record.quantity >= Quantity::isppa) {
            add_from_medium(record.quantity, Need::user);
            continue;
        }
        if (intensity_components_.empty()) add_intensity_components();
        if (record.quantity == Quantity::q_term) add("p", record, Need::user);
    }
    if (medium_) add_exposure();
    if (!options_.focus) return;
    require_nodes("--focus");
    focus_maps_ = add_peak_maps(components_of(fields.front()).front(), Need::report);
}

}  // namespace trajfield::sensors
