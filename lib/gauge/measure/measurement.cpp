#include "lib/gauge/measure/measurement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace trajfield::gauge {
namespace {

/// The numbers of a stored row, which follow its time and whether the boundary is open.
template <class Found>
auto stored_numbers(Found& found) {
    return std::array{&found.plaquette_spatial, &found.plaquette_temporal, &found.link_trace,
                      &found.polyakov_loop.re,  &found.polyakov_loop.im,   &found.energy_spatial,
                      &found.energy_temporal,   &found.bulk_energy,        &found.charge,
                      &found.charge_trace_kept, &found.unitarity_error,    &found.determinant_error};
}

/// Takes the numbers of a record one after another, and refuses the record if they run out.
class StoredNumbers {
public:
    explicit StoredNumbers(const Record& record)
        : record_(record), left_(record.values<double>(std::ssize(record.bytes) / bytes_of<double>, record.range)) {}

    bool empty() const { return left_.empty(); }

    double next() {
        if (empty()) record_.refuse();
        return std::exchange(left_, left_.subspan(1)).front();
    }

    std::uint32_t next_word() {
        const double value = next();
        if (!(value >= 0 && value <= 0xFFFFFFFF)) record_.refuse();
        return static_cast<std::uint32_t>(value);
    }

    /// Its length comes first.
    std::vector<double> next_list() {
        std::vector<double> list;
        for (const std::uint32_t count = next_word(); list.size() < count;) list.push_back(next());
        return list;
    }

private:
    const Record& record_;
    std::span<const double> left_;
};

}  // namespace

std::size_t Measurement::charge_row() const {
    const std::vector<double>& times = curve.times();
    return std::ranges::lower_bound(times, charge_time.value_or(times.back())) - times.begin();
}

double Measurement::flowed_charge(const MeasureOptions& options) const {
    return options.clover_only ? rows[charge_row()].charge : rows[charge_row()].charge_improved;
}

std::vector<double> Measurement::numbers() const {
    std::vector<double> all(checksum.begin(), checksum.end());
    const auto add_list = [&](const std::vector<double>& list) {
        all.push_back(static_cast<double>(list.size()));
        all.insert(all.end(), list.begin(), list.end());
    };
    all.insert(all.end(), {flow.next_size, flow.force_evaluations});
    add_list(wilson_loops);
    for (std::size_t n = 0; n < rows.size(); ++n) {
        all.insert(all.end(), {curve.times()[n], rows[n].open_boundary ? 1.0 : 0.0});
        for (const double* number : stored_numbers(rows[n])) all.push_back(*number);
        all.push_back(rows[n].charge_improved);
        add_list(rows[n].energy_slices);
        add_list(rows[n].charge_slices);
    }
    return all;
}

Measurement Measurement::failed() {
    Observables unknown;
    for (double* number : stored_numbers(unknown)) *number = std::numeric_limits<double>::quiet_NaN();
    Measurement measurement;
    measurement.add(0, unknown);
    measurement.flow.force_evaluations = unknown.charge;
    measurement.has_failed = true;
    return measurement;
}

Measurement Measurement::from(const Record& record) {
    const bool is_first_layout = !record.name.ends_with(layout_suffix);
    StoredNumbers numbers(record);
    Measurement measurement;
    for (std::uint32_t& word : measurement.checksum) word = numbers.next_word();
    if (!is_first_layout) {
        measurement.flow = {numbers.next(), numbers.next()};
        measurement.wilson_loops = numbers.next_list();
    }
    do {
        const double time = numbers.next();
        if (measurement.rows.empty() ? time != 0 : !(time > measurement.curve.times().back())) record.refuse();
        Observables found;
        found.open_boundary = numbers.next() != 0;
        for (double* number : stored_numbers(found)) *number = numbers.next();
        if (!is_first_layout) {
            found.charge_improved = numbers.next();
            found.energy_slices = numbers.next_list();
            found.charge_slices = numbers.next_list();
        }
        measurement.add(time, found);
    } while (!numbers.empty());
    if (is_first_layout) measurement.flow.force_evaluations = 3 * static_cast<double>(measurement.rows.size() - 1);
    return measurement;
}

std::string describe_scales(const Measurement& measurement) {
    if (measurement.was_smoothed) return "no scales, since it has been smoothed";
    const EnergyCurve& curve = measurement.curve;
    const auto scale = [&](const char* name, double value) {
        return std::isnan(value) ? fmt::format("no {} up to t = {}", name, curve.times().back())
                                 : fmt::format("{} = {:.6g}", name, value);
    };
    return fmt::format("{}, {}", scale("t0", curve.t0()), scale("w0", curve.w0()));
}

std::string describe_flow(const Measurement& measurement, const MeasureOptions& options) {
    return fmt::format("{}, Q = {:.4f} at t = {}", describe_scales(measurement), measurement.flowed_charge(options),
                       measurement.curve.times()[measurement.charge_row()]);
}

}  // namespace trajfield::gauge
