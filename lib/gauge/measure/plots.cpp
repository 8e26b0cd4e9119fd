#include "lib/gauge/measure/plots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lib/base/text.hpp"
#include "lib/plot/line_plot.hpp"
#include "lib/plot/panels.hpp"
#include "lib/plot/png.hpp"

namespace trajfield::gauge {
namespace {

std::string flow_title(const MeasureOptions& options, const std::string& subject) {
    const std::string action = name_of(*options.flow);
    return fmt::format("{}{} flow of {}", to_upper(action.substr(0, 1)), action.substr(1), subject);
}

/// The deviations may be empty.
plot::Canvas scales_panel(const EnergyCurve& curve, const std::vector<double>& t2e_deviation,
                          const std::vector<double>& w_deviation, const std::string& title) {
    const std::vector<double> w = curve.w();
    const std::vector<double> reference(w.size(), scale_reference);
    return plot::render_line_plot(
        curve.times(),
        {{"t^2 E", curve.t2e(), t2e_deviation}, {"W = t d(t^2 E)/dt", w, w_deviation}, {"0.3", reference}},
        {title, "flow time t / a^2", t2e_deviation.empty() ? "t^2 E and W" : "mean and standard deviation"});
}

std::vector<double> counting(std::size_t count) {
    std::vector<double> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0.0);
    return numbers;
}

/// In bins of a quarter, or wider if there would be over 200, which are centred on the whole numbers.
plot::Canvas histogram_panel(const Ensemble& ensemble) {
    double largest = 1;
    for (const double charge : ensemble.charges)
        largest = std::isfinite(charge) ? std::max(largest, std::abs(charge)) : largest;
    const double width = largest < 25 ? 0.25 : std::ceil(largest / 100);
    const auto half = static_cast<int>(largest / width) + 2;
    std::vector<double> edges;
    std::vector<double> files;
    for (int bin = -half; bin <= half; ++bin) {
        const auto count =
            std::ranges::count_if(ensemble.charges, [&](double charge) { return std::round(charge / width) == bin; });
        edges.insert(edges.end(), {(bin - 0.5) * width, (bin + 0.499) * width});
        files.insert(files.end(), 2, static_cast<double>(count));
    }
    return plot::render_line_plot(
        edges, {{"", files}},
        {"Flowed charge: " + with_error("susceptibility", ensemble.susceptibility.value, ensemble.susceptibility.error),
         "Q", "files"});
}

}  // namespace

std::vector<std::byte> draw_flow(const std::vector<Measurement>& measurements, const MeasureOptions& options) {
    const auto first = std::ranges::find(measurements, false, &Measurement::has_failed);
    const std::string subject =
        fmt::format("{}: {}", options.inputs[first - measurements.begin()], describe_scales(*first));
    return plot::encode_png(scales_panel(first->curve, {}, {}, flow_title(options, subject)));
}

std::vector<std::byte> draw_ensemble(const Ensemble& ensemble, const std::vector<Measurement>& measurements,
                                     const MeasureOptions& options) {
    const std::string title = fmt::format("{}, {}", with_error("t0", ensemble.t0.value, ensemble.t0.error),
                                          with_error("w0", ensemble.w0.value, ensemble.w0.error));
    std::vector<double> history(measurements.size());
    std::ranges::transform(measurements, history.begin(),
                           [&](const Measurement& each) { return each.flowed_charge(options); });
    const Autocorrelation& correlation = ensemble.of_charge;
    const auto lags = std::min(correlation.rho.size(), static_cast<std::size_t>(std::fmax(12 * correlation.time, 10)));
    const auto scales = [&] {
        return scales_panel(ensemble.mean, ensemble.t2e_deviation, ensemble.w_deviation, title);
    };
    const auto charges = [&] {
        return plot::render_line_plot(
            counting(history.size()), {{"", history}},
            {fmt::format("History of the charge at t = {}", ensemble.mean.times().back()), "input", "Q"});
    };
    const auto correlations = [&] {
        return plot::render_line_plot(
            counting(lags), {{"", std::span(correlation.rho).first(lags)}},
            {"Autocorrelation of the charge: " + with_error("tau_Q", correlation.time, correlation.time_error),
             "distance in files", "correlation"});
    };
    return plot::draw_panels(flow_title(options, fmt::format("{} files, {} to {}", ensemble.charges.size(),
                                                             options.inputs.front(), options.inputs.back())),
                             {scales, charges, [&] { return histogram_panel(ensemble); }, correlations});
}

std::vector<std::byte> draw_plaquettes(const std::vector<Measurement>& measurements) {
    std::vector<double> inputs;
    std::vector<double> spatial;
    std::vector<double> temporal;
    for (const Measurement& each : measurements) {
        inputs.push_back(static_cast<double>(inputs.size()));
        spatial.push_back(each.unflowed().plaquette_spatial);
        temporal.push_back(each.unflowed().plaquette_temporal);
    }
    return plot::draw_line_plot(inputs, {{"spatial", spatial}, {"temporal", temporal}},
                                {fmt::format("Plaquettes of {} files", inputs.size()), "input", "mean Re tr / 3"});
}

}  // namespace trajfield::gauge
