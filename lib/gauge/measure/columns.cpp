#include "lib/gauge/measure/columns.hpp"

#include <fmt/format.h>

#include <limits>

#include "lib/base/text.hpp"

namespace trajfield::gauge {
namespace {

/// A file that has failed has no values, and gets NaN.
Column array_column(std::string name, std::vector<double> values, std::vector<std::int64_t> shape) {
    Column column{std::move(name), std::move(values), std::move(shape)};
    column.values.resize(column.width(), std::numeric_limits<double>::quiet_NaN());
    return column;
}

void add_slices(Columns& columns, const Observables& found, const MeasureOptions& options, std::int64_t slices) {
    if (!options.time_slices) return;
    columns.push_back(array_column("E_slices", found.energy_slices, {slices}));
    columns.push_back(array_column("Q_slices", found.charge_slices, {slices}));
}

}  // namespace

std::string Column::units() const {
    if (name.starts_with("E_") || is_among(name, "susceptibility susceptibility_error")) return "a^-4";
    if (is_among(name, "t t0 t0_error Q_flow_time times")) return "a^2";
    return is_among(name, "w0 w0_error") ? "a" : "1";
}

std::vector<std::string> Column::headings() const {
    if (shape.empty()) return {name};
    if (name == "polyakov_loop") return {name + "_re", name + "_im"};
    std::vector<std::string> names(width());
    for (std::int64_t n = 0; n < width(); ++n) {
        // Time slices count from 0, and the sides of loops from 1.
        names[n] = shape.size() == 1 ? fmt::format("{}_{}", name, n)
                                     : fmt::format("{}_{}x{}", name, n / shape[1] + 1, n % shape[1] + 1);
    }
    return names;
}

Columns file_columns(const Measurement& measurement, const MeasureOptions& options, std::int64_t slices) {
    const Observables& found = measurement.unflowed();
    Columns columns;
    if (options.flow) {
        const double time = measurement.curve.times()[measurement.charge_row()];
        columns = {{"Q_flowed", {measurement.flowed_charge(options)}},
                   {"Q_flow_time", {measurement.has_failed ? found.charge : time}},
                   {"t0", {measurement.t0()}},
                   {"w0", {measurement.w0()}},
                   {"force_evaluations", {measurement.flow.force_evaluations}}};
    }
    columns.insert(columns.end(), {{"plaquette", {found.plaquette()}},
                                   {"plaquette_spatial", {found.plaquette_spatial}},
                                   {"plaquette_temporal", {found.plaquette_temporal}},
                                   {"link_trace", {found.link_trace}},
                                   {"polyakov_loop", {found.polyakov_loop.re, found.polyakov_loop.im}, {2}},
                                   {"E_clover", {found.energy()}},
                                   {"E_clover_spatial", {found.energy_spatial}},
                                   {"E_clover_temporal", {found.energy_temporal}},
                                   {"Q_clover", {found.charge}},
                                   {"Q_clover_trace_kept", {found.charge_trace_kept}},
                                   {"unitarity_max", {found.with_boundary(found.unitarity_error)}},
                                   {"det_minus_one_max", {found.with_boundary(found.determinant_error)}}});
    if (!options.clover_only) columns.push_back({"Q_improved", {found.charge_improved}});
    add_slices(columns, found, options, slices);
    if (const auto [length, duration] = options.wilson_loops; length > 0) {
        columns.push_back(array_column("wilson_loops", measurement.wilson_loops, {length, duration}));
    }
    return columns;
}

Columns flow_columns(const Measurement& measurement, const MeasureOptions& options, std::int64_t slices) {
    const EnergyCurve& curve = measurement.curve;
    Columns columns;
    for (std::size_t step = 0; step < measurement.rows.size(); ++step) {
        if (step % options.flow_every != 0 && step + 1 < measurement.rows.size()) continue;
        const Observables& found = measurement.rows[step];
        Columns row{{"t", {curve.times()[step]}},
                    {"plaquette", {found.plaquette()}},
                    {"E_plaquette", {36 * (1 - found.plaquette())}},
                    {"E_clover", {found.energy()}},
                    {"E_clover_spatial", {found.energy_spatial}},
                    {"E_clover_temporal", {found.energy_temporal}},
                    {"Q_clover", {found.charge}},
                    {"t2E", {curve.t2e()[step]}},
                    {"W", {curve.at(curve.times()[step]).w}}};
        add_slices(row, found, options, slices);
        append_rows(columns, row);
    }
    return columns;
}

Columns ensemble_columns(const Ensemble& ensemble) {
    const EnergyCurve& mean = ensemble.mean;
    Columns columns{{"files", {static_cast<double>(ensemble.charges.size())}}};
    const auto add = [&](const std::string& name, const Estimate& estimate) {
        columns.insert(columns.end(), {{name, {estimate.value}},
                                       {name + "_error", {estimate.error}},
                                       {name + "_block", {static_cast<double>(estimate.block)}}});
    };
    add("t0", ensemble.t0);
    add("w0", ensemble.w0);
    add("susceptibility", ensemble.susceptibility);
    const std::vector<std::int64_t> shape{std::ssize(mean.times())};
    columns.insert(columns.end(), {{"tau_Q", {ensemble.of_charge.time}},
                                   {"tau_Q_error", {ensemble.of_charge.time_error}},
                                   {"times", mean.times(), shape},
                                   {"mean_t2E", mean.t2e(), shape},
                                   {"mean_W", mean.w(), shape}});
    return columns;
}

void append_rows(Columns& columns, const Columns& rows) {
    for (std::size_t n = 0; n < rows.size(); ++n) {
        if (n == columns.size()) columns.push_back({rows[n].name, {}, rows[n].shape});
        columns[n].values.insert(columns[n].values.end(), rows[n].values.begin(), rows[n].values.end());
    }
}

}  // namespace trajfield::gauge
